import type { ClusterStatus } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { get, hasToken, setToken } from './data/admin-api.js';
import { type Place, usePlace } from './data/use-place.js';
import { usePoll } from './data/use-poll.js';
import { type TrafficByApplication, useTraffic } from './data/use-traffic.js';
import { formatClock } from './format.js';
import { ApplicationPage } from './pages/application-page.js';
import { NodesPage } from './pages/nodes-page.js';
import { NoApplications, NoController, Problems, UnknownApplication } from './pages/notices.js';
import { TokenPage } from './pages/token-page.js';
import { Sidebar } from './sidebar.js';
import { useTheme } from './theme.js';

export function App(): VNode {
  const [attempt, setAttempt] = useState(0);
  const polled = usePoll(`${attempt}`, () => get<ClusterStatus>('status'));
  const { value: status, error, receivedAt = 0 } = polled;
  const traffic = useTraffic();
  const main = useRef<HTMLElement>(null);
  const theme = useTheme();
  const asked = usePlace();
  const application = asked.nodes
    ? undefined
    : (asked.application ?? status?.applications[0]?.name);
  const place = { ...asked, application };
  useEffect(() => {
    document.title = application ? `${application} · Troupe` : 'Troupe';
  }, [application]);

  function signIn(token: string): void {
    setToken(token);
    setAttempt(attempt + 1);
  }

  if (error?.status === 401) return <TokenPage refused={hasToken()} onToken={signIn} />;
  if (!status) return <main class="alone">{error && <NoController cause={error.message} />}</main>;
  return (
    <div class={error ? 'shell stale' : 'shell'}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <Sidebar
        status={status}
        traffic={traffic}
        place={place}
        connected={!error}
        theme={theme}
        onSignOut={hasToken() ? () => signIn('') : undefined}
      />
      <main ref={main} tabIndex={-1}>
        {error && (
          <p class="banner" role="alert">
            <strong>{error.message}</strong> This is the cluster as of {formatClock(receivedAt)}.
            Trying again…
          </p>
        )}
        <Problems problems={status.problems ?? []} />
        <Page status={status} traffic={traffic} place={place} />
      </main>
    </div>
  );
}

interface PageProps {
  status: ClusterStatus;
  traffic: TrafficByApplication;
  place: Place;
}

function Page({ status, traffic, place }: PageProps): VNode {
  if (place.nodes) return <NodesPage status={status} />;
  if (status.applications.length === 0) return <NoApplications nodes={status.nodes.length} />;
  const application = status.applications.find(({ name }) => name === place.application);
  if (!application) return <UnknownApplication name={place.application ?? ''} />;
  return (
    <ApplicationPage
      key={application.name}
      application={application}
      traffic={traffic.get(application.name)}
      chosen={place.deployment}
    />
  );
}
