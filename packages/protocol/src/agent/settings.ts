// How a process reaches the cluster. An agent passes these on to its replicas.

export interface DirectSettings {
  /** What a replica announces. By default, the address by which its machine reaches NATS. */
  host?: string | undefined;
  /** The first and last port that a replica may take. By default, any that is free. */
  ports?: [from: number, to: number] | undefined;
}

export interface NatsSettings {
  kind: 'nats';
  /** `nats://` or `tls://`, each with `user:password@` or `token@` if the server wants them. */
  urls: string[];
  cluster: string;
  credentialsFile?: string | undefined;
  caFile?: string | undefined;
  certFile?: string | undefined;
  keyFile?: string | undefined;
  /** Without it, the direct lane is off. */
  direct?: DirectSettings | undefined;
}

export type TransportSettings = { kind: 'local'; folder: string } | NatsSettings;

export type StoreSettings =
  | { kind: 'redis'; url: string; cluster: string; caFile?: string | undefined }
  | { kind: 'lmdb'; stateDir: string; cluster: string }
  /** The store that another process offers with `serveStore`. */
  | { kind: 'served' };
