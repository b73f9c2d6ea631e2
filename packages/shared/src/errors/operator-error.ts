/** A mistake or condition that an operator can mend. It is shown as its message, with no stack. */
export class OperatorError extends Error {}
