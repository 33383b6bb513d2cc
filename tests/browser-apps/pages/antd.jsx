import {
  AutoComplete,
  Button,
  Checkbox,
  DatePicker,
  Dropdown,
  Form,
  Input,
  Modal,
  Radio,
  Select,
  Slider,
  Switch,
  Tabs,
} from "antd";
import { useState } from "react";

import { mount } from "./react.jsx";

const choices = (...labels) => labels.map((label) => ({ label, value: label.toLowerCase() }));

function Page({ state, set }) {
  const [asking, setAsking] = useState(false);
  function changed(values) {
    for (const [key, value] of Object.entries(values))
      set(key, key === "date" ? value?.format("YYYY-MM-DD") : value);
  }
  function agree() {
    set("dialog", "agreed");
    setAsking(false);
  }
  const keyed = (...labels) => choices(...labels).map(({ label, value }) => ({ label, key: value }));
  return (
    <Form style={{ width: 400, margin: 16 }} initialValues={state} onValuesChange={changed}>
      <Form.Item label="Name" name="text">
        <Input />
      </Form.Item>
      <Form.Item name="checkbox" valuePropName="checked">
        <Checkbox>Gift wrap</Checkbox>
      </Form.Item>
      <Form.Item name="radio">
        <Radio.Group>
          <Radio value="standard">Standard</Radio>
          <Radio value="express">Express</Radio>
          <Radio value="drone" disabled>
            Drone
          </Radio>
        </Radio.Group>
      </Form.Item>
      <Form.Item label="Alerts" name="switch">
        <Switch />
      </Form.Item>
      <Form.Item label="Size" name="select">
        <Select options={choices("Small", "Large")} />
      </Form.Item>
      <Form.Item label="City" name="autocomplete">
        <AutoComplete options={["Lima", "Lisbon", "Oslo"].map((value) => ({ value }))} filterOption />
      </Form.Item>
      <Form.Item name="slider">
        <Slider ariaLabelForHandle="Volume" max={10} />
      </Form.Item>
      <Form.Item label="Delivery" name="date">
        <DatePicker />
      </Form.Item>
      <Tabs activeKey={state.tabs} items={keyed("Details", "Reviews")} onChange={(key) => set("tabs", key)} />
      <Dropdown menu={{ items: keyed("Rename", "Archive"), onClick: ({ key }) => set("menu", key) }}>
        <Button>Actions</Button>
      </Dropdown>
      <Button onClick={() => setAsking(true)}>Terms</Button>
      <Modal
        title="Do you agree?"
        open={asking}
        okText="Agree"
        onOk={agree}
        onCancel={() => setAsking(false)}
      />
    </Form>
  );
}

mount(Page);
