import { useEffect, useState } from 'preact/hooks';

/** What the address bar points at, so that every view can be linked to and gone back to. */
export interface Place {
  nodes: boolean;
  application?: string;
  deployment?: string;
}

export const NODES_LINK = '#nodes';

export function linkTo(application: string, deployment?: string): string {
  return `#${new URLSearchParams(deployment ? { application, deployment } : { application })}`;
}

export function usePlace(): Place {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = (): void => setHash(location.hash);
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  const params = new URLSearchParams(hash.slice(1));
  return {
    nodes: hash === NODES_LINK,
    application: params.get('application') ?? undefined,
    deployment: params.get('deployment') ?? undefined,
  };
}
