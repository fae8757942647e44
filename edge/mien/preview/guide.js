// The guided try: ten seconds to make each gesture and action, and a cure when it is not seen.
const TRY_MS = 10_000;
const PAUSE_MS = { seen: 1500, missed: 4000 };

const FROM_REST = "Face the camera for a moment first, then move further and hold it.";
const EYES = "Come closer, light your eyes, and avoid glare on glasses.";
const TRIES = [
  ["nod", "Nod, as for yes", "Go down and up twice, with your shoulders still."],
  ["shake", "Shake your head, as for no", "Go to both sides twice, with your shoulders still."],
  ["tilt_left", "Tilt towards your left shoulder and hold", FROM_REST],
  ["tilt_right", "Tilt towards your right shoulder and hold", FROM_REST],
  ["turn_left", "Turn to your left and hold", FROM_REST],
  ["turn_right", "Turn to your right and hold", FROM_REST],
  ["look_up", "Lift your chin and hold", FROM_REST],
  ["look_down", "Lower your chin and hold", FROM_REST],
  ["lean_in", "Lean towards the camera and hold", FROM_REST],
  ["lean_out", "Lean back and hold", FROM_REST],
  ["blink", "Blink", EYES],
  ["long_blink", "Close both eyes for a second", EYES],
  ["wink_left", "Close your left eye and hold", EYES],
  ["wink_right", "Close your right eye and hold", EYES],
  ["brow_raise", "Raise your brows and hold", "Relax first, and keep hair off your brows."],
  ["mouth_open", "Open your mouth and hold", "Open wider than for speech, and keep it still."],
].map(([name, prompt, cure]) => ({ name, prompt, cure }));

const byId = (id) => document.getElementById(id);
const spaced = (name) => name.replaceAll("_", " ");
const otherSide = (name) => name.replace(/left|right/, (side) => (side === "left" ? "right" : "left"));

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

class Guide {
  #current = null; // the try whose ten seconds are running
  #touring = false;
  #others = new Set(); // what was seen in its place
  #timer = 0;
  #countdown = null;

  constructor() {
    for (const attempt of TRIES) {
      const onclick = () => this.#begin(attempt, false);
      attempt.chip = element("button", { type: "button", onclick }, spaced(attempt.name));
      byId("tries").append(attempt.chip);
    }
    byId("start").onclick = () => {
      if (this.#current || this.#touring) this.stop();
      else this.#begin(TRIES.find(({ chip }) => chip.dataset.state !== "seen") ?? TRIES[0], true);
    };
  }

  notice(event) {
    if (event.event_type === this.#current?.name) this.#end("seen");
    else if (event.kind === "gesture" || event.event_type.startsWith("wink")) {
      this.#others.add(event.event_type);
    }
  }

  stop() {
    if (!this.#current && !this.#touring) return;
    this.#clear();
    this.#touring = false;
    this.#say("Stopped", "Start again, or pick one below.");
  }

  #begin(attempt, touring) {
    this.#clear();
    this.#current = attempt;
    this.#touring = touring;
    attempt.chip.dataset.state = "trying";
    this.#say(attempt.prompt, "Then come back to rest.");
    this.#timer = setTimeout(() => this.#end("missed"), TRY_MS);
    this.#countdown = byId("countdown").animate({ width: ["100%", "0%"] }, TRY_MS);
  }

  #end(state) {
    const attempt = this.#current;
    const hint = state === "seen" ? "Back to rest." : this.#cure(attempt);
    const next = TRIES[TRIES.indexOf(attempt) + 1];
    this.#clear();
    attempt.chip.dataset.state = state;
    this.#touring &&= Boolean(next);
    if (this.#touring) this.#timer = setTimeout(() => this.#begin(next, true), PAUSE_MS[state]);
    this.#say(`${state === "seen" ? "Seen" : "Not seen"}: ${spaced(attempt.name)}`, hint);
  }

  #cure({ name, cure }) {
    if (this.#others.has(otherSide(name))) {
      return "It was seen on the other side. If that was not you, change the mirrored setting.";
    }
    const others = [...this.#others].map(spaced).join(", ");
    return others ? `It looked like: ${others}. ${cure}` : cure;
  }

  #clear() {
    clearTimeout(this.#timer);
    this.#countdown?.cancel();
    this.#others.clear();
    if (this.#current) delete this.#current.chip.dataset.state;
    this.#current = null;
  }

  #say(prompt, hint) {
    const seen = TRIES.filter(({ chip }) => chip.dataset.state === "seen").length;
    byId("prompt").textContent = prompt;
    byId("hint").textContent = hint;
    byId("score").textContent = `${seen} of ${TRIES.length}`;
    byId("start").textContent = this.#current || this.#touring ? "Stop" : "Start";
  }
}
