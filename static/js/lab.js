// Keys for the disagreement browser: each acts on the element that names it in `data-key`.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const target = [...document.querySelectorAll("[data-key]")].find((element) =>
    element.dataset.key.split(" ").includes(event.key),
  );
  if (!target) return;
  event.preventDefault();
  if (target.matches("input")) target.focus();
  else target.click();
});

// A form that is slow and paid for says so, and cannot be sent twice.
for (const form of document.querySelectorAll("form[data-slow]")) {
  const [button, status] = [form.querySelector("button"), form.querySelector("[role=status]")];
  const idle = status.textContent;
  const setBusy = (busy) => {
    button.disabled = busy;
    status.textContent = busy ? form.dataset.slow : idle;
  };
  form.addEventListener("submit", () => setBusy(true));
  window.addEventListener("pageshow", () => setBusy(false));
}
