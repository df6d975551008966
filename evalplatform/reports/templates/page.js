"use strict";
const PNG_DOTS_PER_INCH = 300;
const CSS_PIXELS_PER_INCH = 96;

function save(address, name) {
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
}

function asPng(image) {
  const canvas = document.createElement("canvas");
  const { naturalWidth: width, naturalHeight: height } = image;
  // Browsers give up on a canvas of more than about 16,000 pixels a side.
  const scale = Math.min(PNG_DOTS_PER_INCH / CSS_PIXELS_PER_INCH, 16000 / Math.max(width, height));
  canvas.width = Math.round(width * scale);
  canvas.height = Math.round(height * scale);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

for (const button of document.querySelectorAll("figure button")) {
  const figure = button.closest("figure");
  const image = figure.querySelector("img");
  const { format } = button.dataset;
  button.hidden = false;
  button.addEventListener("click", () =>
    save(format === "png" ? asPng(image) : image.src, `${figure.dataset.name}.${format}`));
}

for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", () =>
    document.querySelector(`${link.hash} > details.section`)?.setAttribute("open", ""));
}

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const folded of openedForPrint) folded.open = true;
});
addEventListener("afterprint", () => {
  for (const folded of openedForPrint) folded.open = false;
});

// A labelled report lies one folder deeper, and a page that was sent alone has no index.
const back = document.querySelector("a.back");
if (back?.dataset.study) {
  const [above, own] = location.pathname.split("/").slice(-3, -1).map(decodeURIComponent);
  if (above === back.dataset.study) back.href = "../../index.html";
  else back.hidden = own !== back.dataset.study;
}

const search = document.querySelector("input[type=search]");
if (search) {
  const entries = [...document.querySelectorAll("article")];
  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const entry of entries) {
      entry.hidden = !words.every((word) => entry.textContent.toLowerCase().includes(word));
    }
    document.querySelector("#no-match").hidden = entries.some((entry) => !entry.hidden);
  };
  search.hidden = false;
  // The browser's history keeps the search, so that Back shows the box and the list as they were.
  search.addEventListener("input", () => {
    history.replaceState({ search: search.value }, "");
    filter();
  });
  addEventListener("pageshow", () => {
    search.value = history.state?.search ?? "";
    filter();
  });
}
