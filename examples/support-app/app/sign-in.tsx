import { CUSTOMERS, signIn } from "@/lib/session";

export function SignIn() {
  return (
    <form action={signIn} className="card sign-in">
      <h1>Shop support</h1>
      <p className="badge">Demo sign-in: there is no password, and anyone can be anyone.</p>
      {CUSTOMERS.map(({ id, name }) => (
        <button key={id} type="submit" name="customer" value={id} className="primary">
          Sign in as {name}
        </button>
      ))}
      <a href="/approvals">Managers sign in with a passkey</a>
    </form>
  );
}
