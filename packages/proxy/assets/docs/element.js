/** The only way that this page makes markup. Strings become text, and are never parsed. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export function labelled(text, control) {
  return element('label', {}, text, control);
}
