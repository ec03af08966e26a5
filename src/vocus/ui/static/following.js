// Follows a box through a video's next frames, and lets the user accept those that are right.

import { post } from "./api.js";
import { $, button, colorOf, counted, cropOf, html, toast, waitFor, write } from "./dom.js";

// `onAccept(edits)` gets one edit for each accepted frame.
export async function follow(card, { box, classId }, onAccept) {
  const proposals = await waitFor("Following the box…", post("follow", { key: card.key, box })).catch(toast);
  if (!proposals) return;
  if (!proposals.length) return toast("No new boxes: the object was lost at once, or the next frames are marked already.");
  const accepted = new Set(proposals);
  const show = () => {
    proposals.forEach((one, place) => $("proposals").children[place].setAttribute("aria-pressed", accepted.has(one)));
    write("accept-followed", `Accept ${counted(accepted.size, "box", "boxes")}`);
    $("accept-followed").disabled = !accepted.size;
  };
  const toggle = (one) => {
    if (!accepted.delete(one)) accepted.add(one);
    show();
  };
  const tile = (one) => button({}, () => toggle(one), cropOf(one, colorOf(classId)), html("span", {}, `frame ${one.frame}`));
  $("proposals").replaceChildren(...proposals.map(tile));
  show();
  $("accept-followed").onclick = () => {
    $("followed").close();
    onAccept([...accepted].map((one) => ({ key: one.key, stamp: one.stamp, add: [[one.box, classId]] })));
  };
  $("followed").showModal();
}
