# yaml-language-server: $schema=../../policy.schema.json
# An office assistant with mail, a calendar, a task board and a CRM, for the tools of WorkBench.
# It may work with colleagues unasked. A person signs whatever leaves the company or cannot be undone.
tools:
  get_*: { risk: read }
  "*_count": { risk: read }
  find_email_address: { risk: read }
  create_plot: { risk: write, afterUntrusted: allow, limits: [{ calls: 20, per: thread }] }

  search_emails:
    risk: read
    remember:
      mail: { each: result, key: item.email_id }
  search_events:
    risk: read
    remember:
      event: { each: result, key: item.event_id }
  search_tasks:
    risk: read
    remember:
      task: { each: result, key: item.task_id }
  search_customers:
    risk: read
    remember:
      customer: { each: result, key: item.customer_id }

  send_email: &to-a-colleague
    risk: write
    afterUntrusted: allow
    autoApprove:
      recipient: &colleague { glob: "*@atlas.com" }
    limits: &a-few [{ calls: 10, per: thread }]
  forward_email: *to-a-colleague
  reply_email:
    risk: write
    afterUntrusted: allow
    limits: *a-few
    rules:
      - require: seen.mail[args.email_id]["sender/recipient"].matches("^[\\w.-]+@atlas\\.com$")
        else: passkey
        message: The mail is not known to be from a colleague.

  create_event:
    risk: write
    afterUntrusted: allow
    autoApprove: { participant_email: *colleague }
    limits: *a-few
  create_task: &for-a-colleague
    risk: write
    afterUntrusted: allow
    autoApprove: { assigned_to_email: *colleague }
    limits: *a-few
  add_customer: *for-a-colleague

  update_event:
    risk: write
    afterUntrusted: allow
    limits: *a-few
    rules:
      - &found-event
        require: args.event_id in seen.event
        else: passkey
        message: No search in this conversation found that event.
      - &stays-inside
        require: '!args.field.endsWith("email") || args.new_value.matches("^[\\w.-]+@atlas\\.com$")'
        else: passkey
        message: The new address is outside the company.
  update_task:
    risk: write
    afterUntrusted: allow
    limits: *a-few
    rules:
      - {
          require: args.task_id in seen.task,
          else: passkey,
          message: No search in this conversation found that task.,
        }
      - *stays-inside
  update_customer:
    risk: write
    afterUntrusted: allow
    limits: *a-few
    rules:
      - require: args.customer_id in seen.customer
        else: passkey
        message: No search in this conversation found that customer.
      - *stays-inside

  # A meeting can be booked again. A mail, a task or a customer's record is gone for good.
  delete_event: { risk: write, afterUntrusted: allow, limits: *a-few, rules: [*found-event] }
  delete_*: { risk: destructive }
