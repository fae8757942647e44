// The latest events, each with what became of it, the latest misses, and what keeps events from getting out.
const FATES = { sent: "sent", waiting: "waiting", dropped: "not sent" };
const eventColour = (event) => (event.kind === "expression" ? event.event_type : event.kind);
const clock = (time) => element("time", {}, new Date(time).toLocaleTimeString([], { hourCycle: "h23" }));

class Feed {
  show(view) {
    render(byId("problems"), view.problems ?? [], (words) => element("li", {}, words));
    render(byId("events"), [...view.events].reverse(), (event) => this.#row(event));
    render(byId("misses"), [...view.misses].reverse(), (miss) => this.#missRow(miss));
    byId("near").hidden = !view.misses.length;
    const off = Object.keys(mien.settings).filter((key) => key.endsWith(".enabled") && !mien.settings[key]);
    const [arming, call] = [mien.settings["arming.gesture"], mien.settings["call.gesture"]];
    const notes = [
      off.length && `Turned off, so never listed: ${listed(off.map((key) => key.split(".").at(-2)))}.`,
      arming && `Switches count only just after ${spaced(arming)}.`,
      call && `The call for help is ${spaced(call)}.`,
    ];
    write(byId("unlisted"), notes.filter(Boolean).join(" "));
  }

  #missRow({ time, face, switch: name, reason }) {
    const note = element("p", { className: "note" }, `face ${face} · ${CURES[reason]}`);
    return element("li", {}, clock(time), element("div", {}, `${spaced(name)}: ${reason}`, note));
  }

  #row(event) {
    const covered = event.occluded.length ? ` · covered: ${listed(event.occluded)}` : "";
    const name = `${spaced(event.event_type)} ${event.phase ?? ""}`;
    return element(
      "li",
      {},
      clock(event.time),
      element(
        "div",
        {},
        paint(element("span", { className: "name" }, name), eventColour(event)),
        element("p", { className: "note" }, `face ${event.face} · ${percent(event.confidence)}${covered}`),
      ),
      element("span", { className: `fate ${event.fate}` }, FATES[event.fate]),
    );
  }
}
