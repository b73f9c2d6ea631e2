import { BodyBudget } from './body-budget.js';
import { ByteBudget } from './byte-budget.js';
import { ReplyBudget } from './reply-budget.js';

const MIB = 2 ** 20;
const BODY_BYTES = 512 * MIB;
const REPLY_BYTES = 256 * MIB;
/** What replies still have when bodies have taken all that they may. */
const RESERVED_REPLY_BYTES = 64 * MIB;

/**
 * Bodies and replies also share a total. Both at their own limits, with the garbage that refused
 * ones leave behind, would take a proxy past 1 GiB.
 */
export function makeBudgets(maxBodyBytes: number): { bodies: BodyBudget; replies: ReplyBudget } {
  // One body of the largest size always fits, with the surcharge on its short pieces.
  const bodyBytes = Math.max(BODY_BYTES, maxBodyBytes + MIB);
  const total = new ByteBudget(bodyBytes + RESERVED_REPLY_BYTES);
  return {
    bodies: new BodyBudget(new ByteBudget(bodyBytes, total), maxBodyBytes),
    replies: new ReplyBudget(new ByteBudget(REPLY_BYTES, total)),
  };
}
