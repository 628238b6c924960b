// Zooming and panning the timeline, by mouse, finger and keyboard.

/** A pointer that has moved less than this many pixels has only pointed. */
const SLACK = 5;

/**
 * A mouse selects what to zoom to, or pans with Shift. A finger does the same while all is in view, and else pans.
 * Two fingers pinch.
 * @param {Timeline} timeline @param {HTMLElement} element
 */
function addGestures(timeline, element) {
  const [pointers, selection] = [new Map(), element.appendChild(html("div", { class: "selection", hidden: "" }))];
  /** The range and the pointers' places when the present gesture began. */
  let began = null;
  const place = (event) => event.clientX - element.getBoundingClientRect().left;
  const row = (x, [from, to] = timeline.range) => from + ((to - from) * (x - timeline.gutter)) / timeline.plotWidth();
  const begin = (pans) => {
    began = pointers.size ? { range: timeline.range, places: [...pointers.values()], pans } : null;
    selection.hidden = true;
  };

  const pointerdown = (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, place(event));
    begin(event.shiftKey || pointers.size > 1 || (event.pointerType === "touch" && !timeline.showsAll()));
    timeline.point(row(place(event)));
  };
  const pointermove = (event) => {
    if (!pointers.has(event.pointerId)) return timeline.point(row(place(event)));
    pointers.set(event.pointerId, place(event));
    const [[first, second], { range, places, pans }] = [[...pointers.values()], began];
    if (pans) {
      // The rows under the fingers stay under them.
      const scale = second == null ? 1 : Math.max(SLACK, Math.abs(places[1] - places[0])) / Math.max(SLACK, Math.abs(second - first));
      const width = (range[1] - range[0]) * scale;
      const from = row(places[0], range) - (width * (first - timeline.gutter)) / timeline.plotWidth();
      timeline.zoom(from, from + width);
    } else {
      selection.hidden = Math.abs(first - places[0]) < SLACK;
      selection.style.cssText = `left: ${Math.min(first, places[0])}px; width: ${Math.abs(first - places[0])}px`;
    }
    timeline.point(row(first));
  };
  const pointerup = (event) => {
    if (!pointers.delete(event.pointerId)) return;
    if (!selection.hidden && event.type === "pointerup") timeline.zoom(...[began.places[0], place(event)].sort((one, other) => one - other).map((x) => row(x)));
    begin(true);
  };
  const wheel = (event) => {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
    if (event.ctrlKey) timeline.magnify(Math.exp(-clamp(event.deltaY, -50, 50) / 100), row(place(event)));
    else if (sideways) timeline.pan(sideways / timeline.plotWidth());
    else return;
    event.preventDefault();
  };
  const keys = { ArrowLeft: () => timeline.pan(-0.2), ArrowRight: () => timeline.pan(0.2), "+": () => timeline.magnify(2), "-": () => timeline.magnify(0.5) };
  const keydown = (event) => keys[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey && (event.preventDefault(), keys[event.key]());
  const pointerleave = (event) => event.pointerType === "mouse" && timeline.point(null);
  const listeners = { pointerdown, pointermove, pointerup, pointercancel: pointerup, pointerleave, wheel, keydown, dblclick: () => timeline.showAll() };
  for (const [name, listener] of Object.entries(listeners)) element.addEventListener(name, listener, { passive: false });
}
