// A request's headers, as a list of [name, value].
import { shellQuote } from './editors.js';

export function parseHeaders(text) {
  const lines = text.split('\n').filter((line) => line.trim());
  return lines.map((line) => line.trim().split(/\s*:\s*(.*)/, 2));
}

/** The form's `own` headers that have a value, unless one of those `typed` has the same name. */
export function mergeHeaders(own, typed) {
  const isTyped = (name) => typed.some(([other]) => other.toLowerCase() === name);
  return [...own.filter(([name, value]) => value && !isTyped(name)), ...typed];
}

export function curlHeaders(headers) {
  return headers.map((pair) => `-H ${shellQuote(pair.join(': '))}`);
}

/** Throws for a header that the browser would refuse, or would leave out in silence. */
export function sendable(headers) {
  return headers.map(([name, value]) => {
    if (value === undefined || !/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
      throw new Error(`"${name}" is not a header. Write each as name: value.`);
    }
    // A browser sends a header as Latin-1, where curl and the proxy use UTF-8.
    const pair = [name, String.fromCharCode(...new TextEncoder().encode(value))];
    if (new Request(location.origin, { headers: [pair] }).headers.has(name)) return pair;
    throw new Error(`A browser does not let a page set ${name}. Use the curl command.`);
  });
}
