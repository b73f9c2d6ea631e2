import type { Autoscaling } from '@troupe/protocol/control/application';

/** The short window is this fraction of the long one. */
const BURST_WINDOW_SHARE = 0.1;
/** It takes over when it asks for this many times the ready replicas. */
const BURST_FACTOR = 2;
const MAX_GROWTH_FACTOR = 2;
const MAX_GROWTH_STEP = 4;

/** What the autoscaler remembers of one deployment. */
export interface Scaling {
  target: number;
  reason: string;
  /** When the short window last took over. */
  burstAt: number;
  /** Queued plus running requests, evenly spaced over the last window, oldest first. */
  samples: readonly { time: number; demand: number }[];
  /** The counts that were needed within the downscale delay, each above all that came after. */
  peaks: readonly { time: number; needed: number }[];
}

export interface Load {
  demand: number;
  queued: number;
  readyReplicas: number;
}

/** With no history, the count that is running is held for a whole delay: no data is not no load. */
export function initialScaling(target: number, now: number): Scaling {
  return {
    target,
    reason: 'No demand has been measured yet.',
    burstAt: Number.NEGATIVE_INFINITY,
    samples: [],
    peaks: [{ time: now, needed: target }],
  };
}

export function autoscale(config: Autoscaling, before: Scaling, load: Load, now: number): Scaling {
  const { minReplicas, maxReplicas, targetOngoingRequests, windowMs, downscaleDelayMs } = config;
  const clamp = (count: number): number => Math.min(maxReplicas, Math.max(minReplicas, count));
  const samples = [
    ...before.samples.filter(({ time }) => time > now - windowMs),
    { time: now, demand: load.demand },
  ];
  const over = (spanMs: number): { demand: number; replicas: number; text: string } => {
    const recent = samples.filter(({ time }) => time > now - spanMs);
    const demand = recent.reduce((sum, sample) => sum + sample.demand, 0) / recent.length;
    const text = `Demand is ${Number(demand.toPrecision(3))} over ${spanMs / 1000} s, at ${targetOngoingRequests} a replica.`;
    // Without the factor, rounding error turns an exact 4 into 5.
    return { demand, replicas: Math.ceil((demand / targetOngoingRequests) * (1 - 1e-9)), text };
  };
  const steady = over(windowMs);
  const burst = over(windowMs * BURST_WINDOW_SHARE);
  const ready = load.readyReplicas;
  const bursting = burst.replicas > steady.replicas && burst.replicas >= BURST_FACTOR * ready;
  const wanted = Math.max(bursting ? burst.replicas : steady.replicas, Math.min(1, load.queued));
  const ceiling = Math.max(ready * MAX_GROWTH_FACTOR, ready + MAX_GROWTH_STEP);
  const grown = clamp(Math.min(wanted, ceiling));

  // After a burst, the short window counts against shrinking too. Otherwise a steady load would be
  // cut back while the long window still held the idle time before it, and then burst again.
  const burstAt = bursting ? now : before.burstAt;
  const floor = now - burstAt < windowMs ? burst.replicas : 0;
  const needed = Math.min(Math.max(wanted, floor), Math.max(before.target, grown));
  const peaks = [
    ...before.peaks.filter((peak) => peak.time > now - downscaleDelayMs && peak.needed > needed),
    { time: now, needed },
  ];
  const held = peaks[0]?.needed ?? needed;
  const target = clamp(grown > before.target ? grown : Math.min(before.target, held));

  let reason = bursting ? `A burst: ${burst.text.replace('D', 'd')}` : steady.text;
  if (before.target === 0 && target > 0 && load.queued > 0) reason = 'A request is waiting.';
  else if (wanted > maxReplicas) reason += ` The maximum is ${maxReplicas}.`;
  else if (wanted > target) reason += ' Growing in steps.';
  else if (target > clamp(needed)) reason += ' Waiting out downscaleDelayMs.';
  else if (wanted < minReplicas) reason += ` The minimum is ${minReplicas}.`;
  return { target, reason, burstAt, samples, peaks };
}
