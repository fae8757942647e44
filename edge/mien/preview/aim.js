// Aiming: the advice, the pose, the rotation and the rest.
const DIRECTIONS = { yaw: ["right", "left"], pitch: ["down", "up"], roll: ["right", "left"] };
const GOOD = "Light, distance and angle are good.";

class Aim {
  #speak = steadyVoice();
  #hasFace = false;
  #boxes = {
    rest: checkbox("gestures.rest", "Keep rest fixed", (isOn) => ({ set: { "gestures.rest": isOn ? "fixed" : "follow" } }), (rest) => rest === "fixed"),
    signals: checkbox("signals.rate", "Send head movement, for a pointer", (signals) => ({ signals })),
  };

  constructor() {
    for (const [row, box] of Object.entries(this.#boxes)) byId(row).append(element("label", {}, box, box.ariaLabel));
    const setRest = byId("set-rest");
    setRest.onclick = () => (this.#hasFace ? this.#setRest(setRest) : refuse("No face is in view. Sit as you rest, and press again.", setRest));
    for (const [way, turn] of [["left", -1], ["right", 1]]) {
      const control = byId(`rotate-${way}`);
      control.onclick = () => change({ turn }, control, `Rotated ${way}.`);
    }
  }

  async #setRest(control) {
    if (await change({ rest: true }, control, "This posture is now the rest.")) stage.flash("rest is set", "tracked");
  }

  show(view) {
    const face = view.faces?.[0];
    this.#hasFace = Boolean(face);
    if (view.settings) for (const box of Object.values(this.#boxes)) box.follow();
    for (const [axis, [negative, positive]] of Object.entries(DIRECTIONS)) {
      const degrees = face?.pose[axis] ?? null;
      const direction = degrees === 0 ? "" : degrees < 0 ? negative : positive;
      write(byId(axis), degrees === null ? "–" : `${Math.abs(degrees)}° ${direction}`);
    }
    const [first, ...more] = view.advice ?? [];
    byId("top-advice").className = view.blank ? "none" : first ? "" : "good";
    write(byId("top-advice").firstChild, view.blank ? "" : (first ?? GOOD));
    this.#speak(view.blank ?? first ?? GOOD);
    render(byId("advice"), more, (words) => element("li", {}, words));
    if (view.settings) write(byId("aim-hint"), `Rotated by ${mien.settings["camera.rotation"]}°. A face's centre decides its zone.`);
  }
}
