// A cluster is upgraded one process at a time, so each release talks to the one before it. The
// wire therefore only grows: new fields are optional, unknown fields and kinds are ignored, and
// whatever needs the peer's help is used only with a peer that announced the capability.

/** The first byte of every frame. The first release refuses any other, so it stays 1. */
export const WIRE_VERSION = 1;

/**
 * What this release can do that the first could not. Append only: on the wire, a capability is
 * the bit at its position here.
 *
 * - `long-drain`: a replica that is being replaced may finish calls past the first release's 20 s.
 * - `witness`: over NATS, an agent can be asked whether a silent replica of its is alive.
 * - `changes`: a member takes an instruction as its change from the one before.
 * - `direct`: a link that it dials over NATS can move to a socket. `--direct off` withholds it.
 * - `actor-queue`: a replica refuses no small call of an actor as busy, so none overtakes another.
 * - `canary`: a proxy splits requests between two releases, and reports how each fares.
 * - the rest are [features](./control/features.ts) that a deployment may use.
 */
export const CAPABILITIES = [
  'long-drain',
  'witness',
  'middleware',
  'env-references',
  'workspaces',
  'jobs',
  'open-io',
  'changes',
  'direct',
  'error-templates',
  'input-streams',
  'actor-queue',
  'canary',
] as const;

export type Capability = (typeof CAPABILITIES)[number];

/** A set of capabilities, a bit each, in 32 bits. The first release announces 0. */
export type CapabilityBits = number;

export const OWN_CAPABILITIES: CapabilityBits = 2 ** CAPABILITIES.length - 1;

export function hasCapability(bits: CapabilityBits, capability: Capability): boolean {
  return (bits & (1 << CAPABILITIES.indexOf(capability))) !== 0;
}
