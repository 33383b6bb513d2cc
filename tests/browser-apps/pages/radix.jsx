import "@radix-ui/themes/styles.css";
import {
  Button,
  Checkbox,
  Dialog,
  DropdownMenu,
  Flex,
  RadioGroup,
  Select,
  Slider,
  Switch,
  Tabs,
  Text,
  TextField,
  Theme,
} from "@radix-ui/themes";
import { mount } from "./react.jsx";

function Page({ state, set }) {
  return (
    <Theme>
      <Flex direction="column" gap="4" m="4" width="400px">
        <Text as="label">
          Name <TextField.Root value={state.text} onChange={(event) => set("text", event.target.value)} />
        </Text>
        <Text as="label">
          <Checkbox checked={state.checkbox} onCheckedChange={(on) => set("checkbox", on)} /> Gift wrap
        </Text>
        <RadioGroup.Root value={state.radio} onValueChange={(value) => set("radio", value)}>
          <RadioGroup.Item value="standard">Standard</RadioGroup.Item>
          <RadioGroup.Item value="express">Express</RadioGroup.Item>
          <RadioGroup.Item value="drone" disabled>
            Drone
          </RadioGroup.Item>
        </RadioGroup.Root>
        <Text as="label">
          <Switch checked={state.switch} onCheckedChange={(on) => set("switch", on)} /> Alerts
        </Text>
        <Select.Root value={state.select} onValueChange={(value) => set("select", value)}>
          <Select.Trigger aria-label="Size" />
          <Select.Content>
            <Select.Item value="small">Small</Select.Item>
            <Select.Item value="large">Large</Select.Item>
          </Select.Content>
        </Select.Root>
        <Text>Volume</Text>
        <Slider max={10} value={[state.slider]} onValueChange={([value]) => set("slider", value)} />
        <Tabs.Root value={state.tabs} onValueChange={(value) => set("tabs", value)}>
          <Tabs.List>
            <Tabs.Trigger value="details">Details</Tabs.Trigger>
            <Tabs.Trigger value="reviews">Reviews</Tabs.Trigger>
          </Tabs.List>
        </Tabs.Root>
        <DropdownMenu.Root>
          <DropdownMenu.Trigger>
            <Button>Actions</Button>
          </DropdownMenu.Trigger>
          <DropdownMenu.Content>
            <DropdownMenu.Item onSelect={() => set("menu", "rename")}>Rename</DropdownMenu.Item>
            <DropdownMenu.Item onSelect={() => set("menu", "archive")}>Archive</DropdownMenu.Item>
          </DropdownMenu.Content>
        </DropdownMenu.Root>
        <Dialog.Root>
          <Dialog.Trigger>
            <Button>Terms</Button>
          </Dialog.Trigger>
          <Dialog.Content>
            <Dialog.Title>Do you agree?</Dialog.Title>
            <Dialog.Close>
              <Button onClick={() => set("dialog", "agreed")}>Agree</Button>
            </Dialog.Close>
          </Dialog.Content>
        </Dialog.Root>
      </Flex>
    </Theme>
  );
}

mount(Page);
