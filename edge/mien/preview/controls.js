// Buttons, checkboxes and sliders, for an unsteady hand as well.
const REPEAT_MS = 800;
const REPEAT_PIXELS = 30;
const STEPS = 5; // of a slider, for each press of a button beside it

const button = (words, onclick) => element("button", { type: "button", onclick }, words);

// A double tap is one press, since its second half would land on Stop or on the next row's Remove.
// A key's click has no place, so two are in the same one unless another key came between them.
// Buttons that are meant to be pressed again and again have the class "repeats".
let lastPress = null;
function dropSecondPress(click) {
  if (!click.target.closest("button:not(.repeats, [role=tab])")) return;
  const press = { at: performance.now(), x: click.clientX, y: click.clientY };
  const isNear = lastPress && Math.hypot(press.x - lastPress.x, press.y - lastPress.y) < REPEAT_PIXELS;
  if (isNear && press.at - lastPress.at < REPEAT_MS) {
    click.preventDefault();
    click.stopPropagation();
  } else lastPress = press;
}
addEventListener("click", dropSecondPress, true);
addEventListener("keydown", (key) => {
  if (!["Enter", " "].includes(key.key)) lastPress = null;
  else if (key.repeat && key.key === "Enter") key.preventDefault(); // held down, it would press on
});

// A control shows its setting, except while it is being changed.
function checkbox(key, label, editFor = (isOn) => ({ set: { [key]: isOn } }), isOn = Boolean) {
  const box = element("input", { type: "checkbox", ariaLabel: label });
  box.onchange = () => change(editFor(box.checked), box);
  box.follow = () => changesOpen || (box.checked = isOn(mien.settings[key]));
  return box;
}

function slider(key, label, least) {
  const range = element("input", { type: "range", min: 0, max: 1, step: 0.01, ariaLabel: label });
  const put = (value) => {
    range.value = value;
    range.ariaValueText = percent(range.value);
  };
  let isHeld = false;
  range.onpointerdown = () => (isHeld = true);
  range.onpointerup = range.onpointercancel = range.onblur = () => (isHeld = false);
  range.oninput = () => put(Math.max(range.valueAsNumber, least));
  range.onchange = () => change({ set: { [key]: range.valueAsNumber } }, range);
  range.follow = () => isHeld || changesOpen || put(mien.settings[key]);
  return range;
}

// Moves a slider for someone who cannot drag. A keyboard has its arrows, so Tab passes it by.
function stepper(range, direction, sign, ariaLabel) {
  const step = () => {
    range.stepUp(direction * STEPS);
    range.oninput();
    range.onchange();
    say(`${range.ariaLabel} ${range.ariaValueText}`);
  };
  return Object.assign(button(sign, step), { ariaLabel, className: "repeats", tabIndex: -1 });
}
