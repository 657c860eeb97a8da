/* global Reveal, RevealNotes */

// A live figure is drawn at its width in the book, and then scaled to the room that its slide has left.
for (const live of document.querySelectorAll(".live")) {
  const room = live.parentElement;
  const watcher = new ResizeObserver(() => {
    const scale = Math.min(room.clientWidth / live.scrollWidth, room.clientHeight / live.scrollHeight);
    if (scale) live.style.transform = `translate(-50%, -50%) scale(${scale})`;
  });
  watcher.observe(room);
  watcher.observe(live);
}

// A live figure keeps its keys to itself. But a clicker sends these two, and must work just after a slider was dragged.
function onClicker(event) {
  const turn = { PageDown: Reveal.next, PageUp: Reveal.prev }[event.key];
  if (!turn || !event.target.closest(".live")) return;
  event.preventDefault();
  event.stopPropagation();
  event.target.blur();
  turn();
}
addEventListener("keydown", onClicker, { capture: true });

Reveal.initialize({
  width: 1280,
  height: 720,
  margin: 0,
  center: false,
  hash: true,
  slideNumber: "c/t",
  transition: "none",
  viewDistance: Infinity, // a slide that is laid out already lets its figures measure themselves
  mobileViewDistance: Infinity,
  scrollActivationWidth: null,
  pdfMaxPagesPerSlide: 1,
  plugins: [RevealNotes],
});
