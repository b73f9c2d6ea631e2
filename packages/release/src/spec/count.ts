import type { Autoscaling, Count } from '@troupe/protocol/control/application';
import type { AutoscalingOptions } from '@troupe/protocol/control/options';
import type { ScaleRequest } from '@troupe/protocol/control/status';
import { ServeError } from '@troupe/shared/errors/serve-error';

const DEFAULT_WINDOW_MS = 30_000;
const DEFAULT_DOWNSCALE_DELAY_MS = 300_000;

export function withAutoscalingDefaults(
  options: AutoscalingOptions,
  maxOngoingRequests: number,
): Autoscaling {
  return {
    minReplicas: options.minReplicas ?? 1,
    maxReplicas: options.maxReplicas,
    targetOngoingRequests: options.targetOngoingRequests ?? maxOngoingRequests / 2,
    windowMs: options.windowMs ?? DEFAULT_WINDOW_MS,
    downscaleDelayMs: options.downscaleDelayMs ?? DEFAULT_DOWNSCALE_DELAY_MS,
  };
}

/** The count that `troupe scale` asks for. New bounds keep the autoscaler's other settings. */
export function scaledCount(
  current: Count,
  request: ScaleRequest,
  maxOngoingRequests: number,
): Count {
  if (request.replicas !== undefined) return request.replicas;
  const kept = typeof current === 'number' ? undefined : current;
  const minReplicas = request.minReplicas ?? kept?.minReplicas ?? 1;
  const maxReplicas = request.maxReplicas ?? kept?.maxReplicas;
  if (maxReplicas === undefined) {
    throw new ServeError(
      400,
      'This deployment has a fixed count. To autoscale it, give --max too.',
    );
  }
  if (minReplicas > maxReplicas) {
    throw new ServeError(
      400,
      `The minimum (${minReplicas}) would be above the maximum (${maxReplicas}). ` +
        'Lower the one, or raise the other.',
    );
  }
  return withAutoscalingDefaults({ ...kept, minReplicas, maxReplicas }, maxOngoingRequests);
}
