// Turns key presses and clicks into a desk's actions.

const COMMANDS = {
  enter: "submit",
  arrowup: "previousQuestion",
  arrowdown: "nextQuestion",
  arrowleft: "back",
  arrowright: "forward",
  pageup: "scrollUp",
  pagedown: "scrollDown",
  s: "skip",
  u: "undo",
  c: "note",
  h: "hard",
  e: "correct",
  a: "auto",
  "?": "help",
  "+": "zoomIn",
  "=": "zoomIn",
  "-": "zoomOut",
  z: "fit",
  r: "rotate",
  f: "fullScreen",
  i: "nextImage",
};
const WITH_SHIFT = { arrowleft: "panLeft", arrowright: "panRight", arrowup: "panUp", arrowdown: "panDown" };
// Any other key acts once however long it is held, so that a resting finger cannot answer item after item.
const REPEATING = /^(zoom|pan|scroll)/;

/** `choiceFor(key)` gives the action of a key that only some items have. Nothing acts while `isStopped()`. */
export function listen(actions, choiceFor, isStopped) {
  document.addEventListener("click", (event) => {
    const control = event.target.closest("button, input[type=checkbox], summary");
    if (control && event.detail) control.blur(); // after a click, Enter submits and does not press it again
    if (!isStopped()) actions[control?.dataset.do]?.();
  });
  document.addEventListener("keydown", (event) => {
    if (event.isComposing || !event.key || isStopped() || document.querySelector("dialog[open]")) return;
    const action = actionFor(event, actions, choiceFor);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || REPEATING.test(commandOf(event, keyOf(event)))) action();
  });
}

function actionFor(event, actions, choiceFor) {
  const key = keyOf(event);
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  // What has just been hidden, such as a closed dialog, keeps the focus until the next frame.
  const target = event.target.getClientRects().length ? event.target : document.body;
  if (key === "escape") return target === document.body ? actions.dismiss : () => target.blur();
  if (key === "enter" && modified) return actions.submit;
  if (modified || target.matches("textarea, input:not([type=checkbox])")) return null;
  if (key === "enter" && target.matches("a, button, summary")) return null;
  if (key === " " && target.matches("input, button, summary")) return null;
  return actions[commandOf(event, key)] ?? choiceFor(key);
}

function commandOf(event, key) {
  return (event.shiftKey && WITH_SHIFT[key]) || COMMANDS[key];
}

/** On a Cyrillic or Arabic layout, say, a key is known by its place on the keyboard. */
function keyOf({ key, code }) {
  const place = /^(?:Key|Digit)(.)$/.exec(code)?.[1];
  return (place && /[^ -~]/.test(key) ? place : key).toLowerCase();
}
