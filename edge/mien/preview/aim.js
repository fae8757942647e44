// Aiming: the advice, the pose, rotation, and the zones and crop that are drawn on the picture.
const DIRECTIONS = { yaw: ["right", "left"], pitch: ["down", "up"], roll: ["right", "left"] };
const SMALLEST_BOX = 0.05;
const GOOD = "Light, distance and angle are good.";

class Aim {
  #stage;
  #area = null; // the setting that the next box is for
  #corner = null;

  constructor(stage) {
    this.#stage = stage;
    byId("rotate-left").onclick = () => change({ turn: -1 });
    byId("rotate-right").onclick = () => change({ turn: 1 });
    for (const tool of byId("areas").children) {
      tool.onclick = () => this.choose(tool.dataset.area === this.#area ? null : tool.dataset.area);
    }
    // A box is one drag, or a tap on each of two corners.
    stage.canvas.onpointerdown = (pointer) => {
      if (!this.#area) return;
      stage.canvas.setPointerCapture(pointer.pointerId);
      this.#corner ??= stage.pointAt(pointer);
      this.#stretch(pointer);
    };
    stage.canvas.onpointermove = (pointer) => this.#stretch(pointer);
    stage.canvas.onpointerup = (pointer) => this.#finish(this.#stretch(pointer));
    this.choose(null);
  }

  choose(area) {
    this.#area = area;
    this.#corner = this.#stage.sketch = null;
    this.#stage.canvas.classList.toggle("drawing", Boolean(area));
    for (const tool of byId("areas").children) tool.ariaPressed = tool.dataset.area === area;
  }

  show(view) {
    const face = view.faces?.[0];
    for (const [axis, [negative, positive]] of Object.entries(DIRECTIONS)) {
      const degrees = face?.pose[axis] ?? null;
      const direction = degrees === 0 ? "" : degrees < 0 ? negative : positive;
      write(byId(axis), degrees === null ? "–" : `${Math.abs(degrees)}° ${direction}`);
    }
    const [first, ...more] = view.advice ?? [];
    byId("top-advice").className = view.blank ? "none" : first ? "" : "good";
    write(byId("top-advice").firstChild, view.blank ? "" : (first ?? GOOD));
    render(byId("advice"), more, (words) => element("li", {}, words));
    if (view.settings) this.#showFraming();
  }

  #showFraming() {
    const drawing = "Drag over the picture, or tap two opposite corners.";
    const usual = `Rotated by ${mien.settings["camera.rotation"]}°. A face's centre decides its zone.`;
    write(byId("aim-hint"), this.#area ? drawing : usual);
    const rows = Object.entries(ZONES).flatMap(([key, { title }]) =>
      mien.settings[key].map((_, k, zones) => {
        return [`${title} ${k + 1}`, { zones: key, to: zones.filter((_, other) => other !== k) }];
      }),
    );
    if (String(mien.settings["camera.crop"]) !== "0,0,1,1") rows.push(["Crop", { crop: null }]);
    render(byId("zones"), rows, ([title, edit]) => {
      const remove = Object.assign(button("Remove", () => change(edit)), { ariaLabel: `Remove ${title}` });
      return element("li", {}, element("span", { className: "name" }, title), remove);
    });
  }

  #stretch(pointer) {
    if (!this.#corner) return null;
    const [[x, y], [u, v]] = [this.#corner, this.#stage.pointAt(pointer)];
    return (this.#stage.sketch = [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)]);
  }

  #finish(box) {
    if (!box || Math.min(box[2] - box[0], box[3] - box[1]) < SMALLEST_BOX) return;
    const key = this.#area;
    change(key in ZONES ? { zones: key, to: [...mien.settings[key], box] } : { crop: box });
    this.choose(null);
  }
}
