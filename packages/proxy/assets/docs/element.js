/** The only way that this page makes markup. Strings become text, and are never parsed. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export function labelled(text, control) {
  return element('label', {}, text, control);
}

/** Takes the eye and the keyboard to `panel`, if its top is not in the upper half of the window. */
export function reveal(panel) {
  const { top } = panel.getBoundingClientRect();
  if (top >= 0 && top < innerHeight / 2) return;
  panel.focus({ preventScroll: true });
  panel.scrollIntoView();
}
