// A form is sent once: until its answer comes, another press does nothing. `data-slow` says what takes the time.
const waiting = new Map();

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (waiting.has(form)) return event.preventDefault();
  const status = form.dataset.slow && form.querySelector("[role=status]");
  const idle = status?.textContent;
  const buttons = [...form.querySelectorAll("button")];
  // Not `disabled`, which would leave the pressed button's value out of the request.
  for (const button of buttons) button.setAttribute("aria-disabled", "true");
  if (status) status.textContent = form.dataset.slow;
  waiting.set(form, () => {
    for (const button of buttons) button.removeAttribute("aria-disabled");
    if (status) status.textContent = idle;
  });
});

function release() {
  for (const restore of waiting.values()) restore();
  waiting.clear();
}

window.addEventListener("pageshow", release);
window.navigation?.addEventListener("navigateerror", release);
