// The one box that follows the pointer.
import { fill, make } from "./dom.js";

const GAP = 14;
const box = make("div", { className: "tooltip", role: "tooltip" });

/** @type {(event: MouseEvent, ...content: import("./dom.js").Child[]) => void} */
export function showTooltip({ clientX, clientY }, ...content) {
  fill(box, ...content);
  document.body.append(box);
  const below = clientY + GAP + box.offsetHeight < innerHeight;
  const left = Math.min(clientX + GAP, innerWidth - box.offsetWidth - GAP);
  const top = below ? clientY + GAP : clientY - GAP - box.offsetHeight;
  box.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

export const hideTooltip = () => box.remove();
