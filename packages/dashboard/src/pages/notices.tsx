import type { Problem } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';

export function NoApplications({ nodes }: { nodes: number }): VNode {
  return (
    <div class="notice">
      <h1>Nothing is deployed yet</h1>
      <p>The controller is up. Deploy an application and it will appear here.</p>
      <pre>
        {'troupe init hello\ncd hello && npm install\nnpx --no-install troupe deploy app.ts'}
      </pre>
      {nodes === 0 && (
        <p>
          Replicas also need a node to run on. Start one with <code>troupe agent</code>.
        </p>
      )}
    </div>
  );
}

export function UnknownApplication({ name }: { name: string }): VNode {
  return (
    <div class="notice">
      <h1>No application is named “{name}”</h1>
      <p>It may have been deleted. Pick another from the list.</p>
    </div>
  );
}

export function NoController({ cause }: { cause: string }): VNode {
  return (
    <div class="notice" role="alert">
      <h1>Waiting for the controller</h1>
      <p>{cause} This page tries again every second.</p>
    </div>
  );
}

/** What keeps the cluster from working, above every page. */
export function Problems({ problems }: { problems: readonly Problem[] }): VNode | null {
  if (problems.length === 0) return null;
  return (
    <ul class="banner problems" aria-label="Problems">
      {problems.map(({ source, message }) => (
        <li key={`${source} ${message}`}>
          <strong>{source}</strong> {message}
        </li>
      ))}
    </ul>
  );
}
