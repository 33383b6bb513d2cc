/** The state that every library's page starts with. Each key is named for the control that sets it. */
export const BLANK = {
  text: "",
  checkbox: false,
  radio: "standard",
  switch: false,
  select: "small",
  autocomplete: "",
  slider: 3,
  date: null,
  tabs: "details",
  menu: null,
  dialog: null,
};
