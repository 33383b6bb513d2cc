import {
  Autocomplete,
  Button,
  Checkbox,
  Dialog,
  DialogActions,
  DialogTitle,
  FormControlLabel,
  Menu,
  MenuItem,
  Radio,
  RadioGroup,
  Slider,
  Stack,
  Switch,
  Tab,
  Tabs,
  TextField,
} from "@mui/material";
import { AdapterDayjs } from "@mui/x-date-pickers/AdapterDayjs";
import { DatePicker } from "@mui/x-date-pickers/DatePicker";
import { LocalizationProvider } from "@mui/x-date-pickers/LocalizationProvider";
import { useState } from "react";
import { mount } from "./react.jsx";

function Page({ state, set }) {
  const [anchor, setAnchor] = useState(null);
  const [asking, setAsking] = useState(false);
  return (
    <Stack spacing={2} sx={{ width: 400, m: 2 }}>
      <TextField label="Name" value={state.text} onChange={(event) => set("text", event.target.value)} />
      <FormControlLabel
        label="Gift wrap"
        control={<Checkbox checked={state.checkbox} onChange={(_, on) => set("checkbox", on)} />}
      />
      <RadioGroup row value={state.radio} onChange={(_, value) => set("radio", value)}>
        <FormControlLabel label="Standard" value="standard" control={<Radio />} />
        <FormControlLabel label="Express" value="express" control={<Radio />} />
        <FormControlLabel label="Drone" value="drone" control={<Radio />} disabled />
      </RadioGroup>
      <FormControlLabel
        label="Alerts"
        control={<Switch checked={state.switch} onChange={(_, on) => set("switch", on)} />}
      />
      <TextField
        select
        label="Size"
        value={state.select}
        onChange={(event) => set("select", event.target.value)}
      >
        <MenuItem value="small">Small</MenuItem>
        <MenuItem value="large">Large</MenuItem>
      </TextField>
      <Autocomplete
        options={["Lima", "Lisbon", "Oslo"]}
        onChange={(_, city) => set("autocomplete", city)}
        renderInput={(params) => <TextField {...params} label="City" />}
      />
      <Slider
        aria-label="Volume"
        max={10}
        value={state.slider}
        onChange={(_, value) => set("slider", value)}
      />
      <LocalizationProvider dateAdapter={AdapterDayjs}>
        <DatePicker label="Delivery" onChange={(day) => set("date", day?.format("YYYY-MM-DD"))} />
      </LocalizationProvider>
      <Tabs value={state.tabs} onChange={(_, value) => set("tabs", value)}>
        <Tab label="Details" value="details" />
        <Tab label="Reviews" value="reviews" />
      </Tabs>
      <Button onClick={(event) => setAnchor(event.currentTarget)}>Actions</Button>
      <Menu
        anchorEl={anchor}
        open={anchor !== null}
        onClose={() => setAnchor(null)}
        onClick={() => setAnchor(null)}
      >
        <MenuItem onClick={() => set("menu", "rename")}>Rename</MenuItem>
        <MenuItem onClick={() => set("menu", "archive")}>Archive</MenuItem>
      </Menu>
      <Button onClick={() => setAsking(true)}>Terms</Button>
      <Dialog open={asking} onClose={() => setAsking(false)}>
        <DialogTitle>Do you agree?</DialogTitle>
        <DialogActions onClick={() => setAsking(false)}>
          <Button onClick={() => set("dialog", "agreed")}>Agree</Button>
        </DialogActions>
      </Dialog>
    </Stack>
  );
}

mount(Page);
