// The list of keys.
import { button, make } from "../ui/dom.js";

const SECTIONS = {
  Everywhere: [
    ["1 … 6", "Switch view"],
    ["/", "Search"],
    ["i", "Invert: start from where time is spent"],
    ["l", "Show or fold inlined functions"],
    ["s", "Source of the selected function"],
    ["f", "Focus on the selected function"],
    ["x", "Hide the stacks that have it"],
    ["Esc", "Clear the search, the zoom, then the filters"],
    ["t", "Show or hide the timeline"],
    ["d", "Light or dark"],
  ],
  "Flame graph": [
    ["← ↑ → ↓", "Select a frame"],
    ["Enter, click", "Zoom in"],
    ["Backspace", "Zoom out by one frame"],
  ],
  "Lists and trees": [
    ["↑ ↓", "Select a row"],
    ["← →", "Close or open it"],
    ["*", "Open all below it"],
    ["n, N", "Next or previous hot source line"],
  ],
  Timeline: [
    ["Drag", "Select a time"],
    ["Click a name", "One thread; with Ctrl, add or remove it"],
    ["← →", "On the time axis, move the selection; with Shift, resize it"],
    ["Enter, Space", "On a track, choose or add its thread"],
  ],
};

export function helpDialog() {
  const sections = Object.entries(SECTIONS).map(([title, keys]) => {
    const rows = keys.flatMap(([key, text]) => [
      make("dt", "", make("kbd", "", key)),
      make("dd", "", text),
    ]);
    return make("section", "", make("h3", "", title), make("dl", "", ...rows));
  });
  const dialog = make(
    "dialog",
    { ariaLabel: "Help" },
    make("div", "sections", ...sections),
    make("p", "muted", "The address holds the whole view, so Back undoes and a link shares it."),
    button("Close", "Close (Esc)", () => dialog.close()),
  );
  return dialog;
}
