import type { InputMessage, ReplicaMessage } from '@troupe/protocol/call/messages';
import { Say } from '@troupe/protocol/call/messages';
import type { WireError } from '@troupe/protocol/call/wire-error';
import { fromWireError } from '@troupe/protocol/call/wire-error';
import { decodeValue } from '@troupe/protocol/codec/codec';
import { toError } from '@troupe/shared/errors/thrown';
import type { Call, CallObserver } from './call.js';

/**
 * Passes a replica's message to a call's observer. Returns what went wrong if the message cannot be
 * decoded or the observer throws: that must fail this one call, and not the link that others share.
 */
export function deliver(
  observer: CallObserver,
  message: ReplicaMessage,
  body: Uint8Array,
): Error | undefined {
  try {
    switch (message[0]) {
      case Say.result:
        if (message[5]) observer.addHeaders?.(message[5]);
        observer.result({ kind: message[2], status: message[3], headers: message[4] }, body);
        break;
      case Say.open:
        if (message[5]) observer.addHeaders?.(message[5]);
        observer.open({ kind: message[2], status: message[3], headers: message[4] });
        break;
      case Say.chunk:
        observer.chunk(body);
        break;
      case Say.end:
        observer.end();
        break;
      case Say.error:
        if (message[2]) observer.addHeaders?.(message[2]);
        return fromWireError(decodeValue(body) as WireError);
    }
    return undefined;
  } catch (thrown) {
    return toError(thrown);
  }
}

/** The same, for a message about the call's input streams. */
export function deliverToInputs(call: Call, message: InputMessage): Error | undefined {
  try {
    if (message[0] === Say.accept && message[2]) call.observer.addHeaders?.(message[2]);
    for (const input of call.inputs ?? []) {
      if (message[0] === Say.accept) input.start();
      else if (message[2] === input.place) input.hear(message);
    }
    return undefined;
  } catch (thrown) {
    return toError(thrown);
  }
}

export function deliverError(observer: CallObserver, error: Error): void {
  try {
    observer.fail(error);
  } catch (thrown) {
    // The observer was the last one who could have told the caller.
    process.emitWarning(toError(thrown));
  }
}
