// Teaching: starts a lesson in the service, shows its prompts, and lists the moves that it knows.
const LESSON = {
  idle: () => ["Teach a move of your own", "Pick a face or pose that you can hold. The lesson takes half a minute, and beeps at each step."],
  lesson: ({ text }) => [text, ""],
  learning: () => ["Learning…", ""],
  learned: ({ name, text }) => [`Learned ${spaced(name)}. Try it now.`, text],
  refused: ({ text }) => ["Not learned", text],
  stopped: ({ text }) => ["Stopped", text],
};

class Teach {
  #isRunning = false;
  #sound = null;
  #meters = new Meters(byId("moves"), ({ name, node }) => {
    const forget = () => confirm(`Forget ${spaced(name)}?`) && change({ forget: name });
    node.append(Object.assign(button("Forget", forget), { ariaLabel: `Forget ${spaced(name)}` }));
  });

  constructor() {
    byId("new-move").onsubmit = (submission) => {
      submission.preventDefault();
      if (this.#isRunning) return change({ teach: null });
      const name = byId("move-name").value.trim().toLowerCase().replace(/[\s-]+/g, "_");
      if (mien.moves.includes(name) && !confirm(`Replace ${spaced(name)}?`)) return;
      byId("move-name").blur(); // the keyboard would hide the prompts
      this.#sound ??= new AudioContext(); // which browsers allow only on a tap
      change({ teach: name });
    };
  }

  notice(event) {
    this.#meters.notice(event);
  }

  show(view) {
    this.#meters.show(view, mien.moves);
    const lesson = view.lesson ?? { state: "idle" };
    const [prompt, note] = LESSON[lesson.state](lesson);
    const wasRunning = this.#isRunning;
    this.#isRunning = lesson.state === "lesson";
    if ((this.#isRunning || wasRunning) && prompt !== byId("lesson").textContent) this.#beep();
    write(byId("lesson"), prompt);
    write(byId("verdict"), note);
    write(byId("begin"), this.#isRunning ? "Stop" : "Teach");
    byId("move-name").disabled = this.#isRunning;
    byId("progress").style.width = percent(lesson.progress ?? 0);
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
