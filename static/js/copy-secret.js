// A token or link is the answer to a POST, so a reload must not send that again and make another.
history.replaceState(null, "", location.href);

document.getElementById("copy").addEventListener("click", async ({ target }) => {
  const field = document.getElementById("secret");
  field.select();
  await navigator.clipboard?.writeText(field.value);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
});
