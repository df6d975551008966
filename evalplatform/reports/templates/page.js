"use strict";
const PNG_DOTS_PER_INCH = 300;

function save(address, name) {
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
}

function asPng(image) {
  const canvas = document.createElement("canvas");
  // Browsers give up on a canvas of more than about 16,000 pixels a side.
  const { inchesWide, inchesHigh } = image.dataset;
  const scale = Math.min(PNG_DOTS_PER_INCH, 16000 / Math.max(inchesWide, inchesHigh));
  canvas.width = Math.round(inchesWide * scale);
  canvas.height = Math.round(inchesHigh * scale);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

for (const button of document.querySelectorAll("figure button")) {
  const image = button.closest("figure").querySelector("img");
  const { format } = button.dataset;
  button.hidden = false;
  button.addEventListener("click", () =>
    save(format === "png" ? asPng(image) : image.src, `${image.dataset.name}.${format}`));
}

for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", () =>
    document.querySelector(`${link.hash} > details.section`)?.setAttribute("open", ""));
}

const search = document.querySelector("input[type=search]");
if (search) {
  const entries = [...document.querySelectorAll("article")];
  search.hidden = false;
  search.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const entry of entries) {
      entry.hidden = !words.every((word) => entry.textContent.toLowerCase().includes(word));
    }
    document.querySelector("#no-match").hidden = entries.some((entry) => !entry.hidden);
  });
}
