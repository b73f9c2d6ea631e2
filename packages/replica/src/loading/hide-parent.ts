/**
 * Makes this process look to user code like one that was started by hand. Libraries that find
 * `process.send` take it that their own parent is listening, and some parse `process.argv`.
 * Returns the only way left to send to the parent.
 */
export function hideParent<Message>(): (message: Message, sent?: () => void) => void {
  const send = process.send?.bind(process);
  process.send = undefined;
  process.argv.length = 2;
  // With no callback, a closed channel would be an uncaught error.
  return (message, sent = () => {}) => void send?.(message, undefined, {}, sent);
}
