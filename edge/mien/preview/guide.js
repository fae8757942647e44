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
  ["long_blink", "Close both eyes for a second, and open them", EYES],
  ["wink_left", "Close your left eye and hold", EYES],
  ["wink_right", "Close your right eye and hold", EYES],
  ["brow_raise", "Raise your brows and hold", "Relax first, and keep hair off your brows."],
  ["mouth_open", "Open your mouth and hold", "Open wider than for speech, and keep it still."],
].map(([name, prompt, cure]) => ({ name, prompt, cure }));
const ownMove = (name) => ({ name, prompt: `Make ${spaced(name)} and hold`, cure: "Relax first, or teach it again." });
const otherSide = (name) => name.replace(/left|right/, (side) => (side === "left" ? "right" : "left"));

// What the sensor made of one try.
class Evidence {
  others = new Set(); // the events that came in its place
  bystanders = new Set(); // faces that were in view beside the main one
  wasBystander = false; // one of them made the move
  miss = null; // the last that the sensor gave for it
  views = 0;
  withFace = 0;
  peak = null; // of its level, while that could be seen

  add(view, name) {
    this.views++;
    this.withFace += Math.sign(view.faces.length);
    for (const { face } of view.faces.slice(1)) this.bystanders.add(face);
    const level = view.meters[name]?.[0] ?? null;
    if (level !== null) this.peak = Math.max(this.peak ?? 0, level);
  }

  explain({ name, cure }) {
    const [arming, threshold] = [mien.settings["arming.gesture"], settingOf(name, "threshold")];
    if (this.withFace < this.views / 2) return "No face was in view. Come closer and face the camera.";
    if (this.wasBystander) return "Someone else made it, and only the main face counts here.";
    // The cases below say more about these two.
    if (this.miss && !["too small", "not armed"].includes(this.miss.reason)) return `It did not fire: ${whyMissed(this.miss)}`;
    if (arming && ![arming, mien.settings["call.gesture"]].includes(name)) return `It counts only just after ${spaced(arming)}, so do that first.`;
    if (this.others.has(otherSide(name))) {
      return "It was seen on the other side. If that was not you, change the mirrored setting.";
    }
    if (name === "long_blink" && this.others.has("blink")) {
      return `Only a blink was seen. Keep both eyes shut for over ${settingOf(name, "hold")} s.`;
    }
    const others = [...this.others].filter((other) => other !== "blink");
    if (others.length) return `It looked like: ${listed(others)}. ${cure}`;
    if (this.peak >= threshold) return "It went far enough. Start from rest, hold it longer, and do not talk.";
    if (this.peak >= threshold / 2) {
      return `It reached ${percent(this.peak)} and needs ${percent(threshold)}. Go further, or lower that under Tune.`;
    }
    return cure;
  }
}

class Guide {
  #tries = [];
  #results = new Map(); // "seen" or "missed", by name
  #current = null; // the try whose ten seconds are running
  #touring = false;
  #evidence = null;
  #blank = null; // why there is no picture
  #timer = 0;
  #countdown = null;

  constructor() {
    byId("start").onclick = () => {
      if (this.#current || this.#touring) return this.#stop("Start again, or pick one below.");
      const open = this.#tries.filter(({ name }) => settingOf(name, "enabled"));
      this.#begin(open.find(({ name }) => this.#results.get(name) !== "seen") ?? open[0] ?? TRIES[0], true);
    };
  }

  show(view) {
    this.#blank = view.blank;
    this.#tries = [...TRIES, ...mien.moves.map(ownMove)];
    if (view.blank && (this.#current || this.#touring)) this.#stop(view.blank);
    if (this.#current) this.#evidence.add(view, this.#current.name);
    this.#showChips();
  }

  notice({ kind, event_type, phase, face, isMain }) {
    if (!this.#current || phase === "end") return;
    const isAsked = event_type === this.#current.name;
    // A bystander becomes the main face whenever that is out of sight.
    if (!isMain || this.#evidence.bystanders.has(face)) this.#evidence.wasBystander ||= isAsked;
    else if (isAsked) this.#end("seen");
    else if (kind !== "presence" && kind !== "expression") this.#evidence.others.add(event_type);
  }

  noticeMiss(miss) {
    if (miss.switch === this.#current?.name && !this.#evidence.bystanders.has(miss.face)) this.#evidence.miss = miss;
  }

  #stop(hint, prompt = "Stopped") {
    this.#clear();
    this.#touring = false;
    this.#say(prompt, hint);
  }

  #begin(attempt, touring) {
    if (this.#blank) return this.#stop(this.#blank, "There is no picture");
    if (!settingOf(attempt.name, "enabled")) {
      return this.#stop("Turn it on under Tune.", `Turned off: ${spaced(attempt.name)}`);
    }
    this.#clear();
    [this.#current, this.#touring, this.#evidence] = [attempt, touring, new Evidence()];
    this.#say(attempt.prompt, "Then come back to rest.");
    this.#timer = setTimeout(() => this.#end("missed"), TRY_MS);
    this.#countdown = byId("countdown").animate({ width: ["100%", "0%"] }, TRY_MS);
  }

  #end(result) {
    const attempt = this.#current;
    const hint = result === "seen" ? "Back to rest." : this.#evidence.explain(attempt);
    const later = this.#tries.slice(this.#tries.findIndex(({ name }) => name === attempt.name) + 1);
    const next = later.find(({ name }) => settingOf(name, "enabled"));
    this.#clear();
    this.#results.set(attempt.name, result);
    const goOn = () => (next ? this.#begin(next, true) : this.#finish());
    if (this.#touring) this.#timer = setTimeout(goOn, PAUSE_MS[result]);
    this.#say(`${result === "seen" ? "Seen" : "Not seen"}: ${spaced(attempt.name)}`, hint);
  }

  #finish() {
    const missed = this.#named("missed");
    const hint = missed.length ? `Not seen: ${listed(missed)}. Pick one to try it again.` : "Every move that was tried works.";
    this.#stop(hint, `Finished: ${this.#score()}`);
  }

  #named(result) {
    return this.#tries.map(({ name }) => name).filter((name) => this.#results.get(name) === result);
  }

  #score() {
    return `${this.#named("seen").length} of ${this.#tries.length} seen`;
  }

  // The prompt may be far above the button that was pressed.
  #pick(attempt) {
    this.#begin(attempt, false);
    byId("start").focus();
    byId("start").parentNode.scrollIntoView({ block: "nearest" });
  }

  #clear() {
    clearTimeout(this.#timer);
    this.#countdown?.cancel();
    this.#current = null;
  }

  #say(prompt, hint) {
    byId("prompt").textContent = prompt;
    byId("hint").textContent = hint;
    say(`${prompt}. ${hint}`);
    byId("start").textContent = this.#current || this.#touring ? "Stop" : "Start";
    this.#showChips();
  }

  #showChips() {
    const chips = byId("tries");
    render(chips, this.#tries, (attempt) => button(spaced(attempt.name), () => this.#pick(attempt)));
    this.#tries.forEach(({ name }, k) => {
      const rest = settingOf(name, "enabled") === false ? "off" : (this.#results.get(name) ?? "");
      const [chip, state] = [chips.children[k], name === this.#current?.name ? "trying" : rest];
      chip.dataset.state = state;
      chip.ariaLabel = state ? `${spaced(name)}, ${state}` : null;
    });
    write(byId("score"), this.#score());
  }
}
