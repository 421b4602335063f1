// The page reads the same without this. It adds copy buttons, and a filter for a long matrix.
"use strict";

for (const box of document.querySelectorAll(".command")) {
  const code = box.firstElementChild;
  const button = box.appendChild(document.createElement("button"));
  button.textContent = "Copy";
  button.addEventListener("click", async () => {
    let copied = true;
    try {
      await navigator.clipboard.writeText(code.textContent);
    } catch {
      // A page that is served over plain HTTP has no clipboard object.
      getSelection().selectAllChildren(code);
      copied = document.execCommand("copy");
    }
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

const rows = document.querySelectorAll(".matrix tbody tr");
if (rows.length > 20) {
  const filter = document.createElement("input");
  filter.type = "search";
  filter.placeholder = filter.ariaLabel = "Filter by operator or device";
  document.querySelector("#matrix .remark").after(filter);
  filter.addEventListener("input", () => {
    const words = filter.value.toLowerCase().split(" ");
    for (const row of rows) {
      const name = row.firstElementChild.textContent.toLowerCase();
      row.hidden = !words.every((word) => name.includes(word));
      const fold = row.closest("details");
      if (fold && !row.hidden) fold.open = true;
    }
  });
}
