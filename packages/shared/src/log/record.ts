export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

/** One line of a replica's output, with whatever other fields its author added. */
export interface LogRecord {
  time: number;
  level: LogLevel;
  message: string;
  application?: string;
  deployment?: string;
  replica?: string;
  node?: string;
  requestId?: string;
  traceId?: string;
  stack?: string;
  [field: string]: unknown;
}
