// Brings the page to life.

async function copy(block, button) {
  const parts = [...block.querySelectorAll("[data-copy]")];
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(parts.map(part => part.textContent).join("\n\n"));
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages served without encryption.
    getSelection().setBaseAndExtent(parts[0], 0, parts.at(-1), parts.at(-1).childNodes.length);
    button.textContent = "Selected: press Ctrl+C";
  }
  setTimeout(() => { button.textContent = button.dataset.label; }, 2500);
}

for (const block of document.querySelectorAll(".copyable")) onButtons(block, {copy: button => copy(block, button)});
for (const figure of document.querySelectorAll(".tree")) new TreeViewer(figure);
for (const figure of document.querySelectorAll(".plot")) showPlot(figure);
for (const figure of document.querySelectorAll(".heatmap")) showHeatMap(figure);
