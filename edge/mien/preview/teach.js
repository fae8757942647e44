// Teaching: starts a lesson in the service, shows its prompts, and lists the moves that it knows.
const LESSON = {
  idle: () => ["Teach a move of your own", "Pick a face or pose that you can hold. The lesson takes half a minute, and beeps at each step."],
  lesson: ({ text }) => [text, ""],
  learning: () => ["Learning…", ""],
  learned: ({ name, text }) => [`Learned ${spaced(name)}. Try it now.`, text],
  refused: ({ text }) => ["Not learned.", text],
  stopped: ({ text }) => ["Stopped.", text],
};

class Teach {
  #isRunning = false;
  #words = null; // of the last lesson that the service described
  #sound = null;
  #meters = new Meters(byId("moves"), ({ name, node }) => {
    const forget = () => confirm(`Forget ${spaced(name)}?`) && change({ forget: name }, node, `Forgot ${spaced(name)}.`);
    node.append(Object.assign(button("Forget", forget), { ariaLabel: `Forget ${spaced(name)}` }));
  });

  constructor() {
    const form = byId("new-move");
    form.onsubmit = (submission) => {
      submission.preventDefault();
      if (this.#isRunning) return change({ teach: null }, form);
      const name = byId("move-name").value.trim().toLowerCase().replace(/[\s-]+/g, "_");
      if (mien.moves.includes(name) && !confirm(`Replace ${spaced(name)}?`)) return;
      byId("begin").focus(); // a phone's keyboard would hide the prompts
      this.#allowSound();
      change({ teach: name }, form);
    };
    for (const press of ["click", "keydown"]) addEventListener(press, () => this.#isRunning && this.#allowSound());
  }

  notice(event) {
    this.#meters.notice(event);
  }

  noticeMiss(miss) {
    this.#meters.noticeMiss(miss);
  }

  show(view) {
    this.#meters.show(view, mien.moves);
    const lesson = view.lesson ?? { state: "idle" };
    const [prompt, note] = LESSON[lesson.state](lesson).map((words) => spaceNames(words, lesson.name));
    const wasRunning = this.#isRunning;
    this.#isRunning = lesson.state === "lesson";
    if (view.lesson && this.#words === null && ["lesson", "learning"].includes(lesson.state)) openTab("teach");
    write(byId("lesson"), prompt);
    write(byId("verdict"), note);
    if (view.lesson && this.#words !== prompt + note) {
      if (this.#isRunning || wasRunning) this.#beep();
      if (this.#isRunning && !wasRunning) byId("lesson").scrollIntoView({ block: "nearest" });
      if (this.#isRunning || (this.#words && lesson.state !== "idle")) say(`${prompt} ${note}`);
      this.#words = prompt + note;
    }
    if (this.#isRunning) byId("move-name").value = spaced(lesson.name);
    write(byId("begin"), this.#isRunning ? "Stop" : "Teach");
    byId("move-name").readOnly = this.#isRunning;
    byId("progress").style.width = percent(lesson.progress ?? 0);
  }

  // Browsers allow that only on a press, and a reload takes it away.
  #allowSound() {
    this.#sound ??= new AudioContext();
  }

  // For a move that takes the eyes off the screen.
  #beep() {
    if (!this.#sound) return;
    const tone = new OscillatorNode(this.#sound, { frequency: 660 });
    tone.connect(new GainNode(this.#sound, { gain: 0.15 })).connect(this.#sound.destination);
    tone.start();
    tone.stop(this.#sound.currentTime + 0.1);
  }
}
