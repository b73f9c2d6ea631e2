/** From a replica to its agent: a process that user code started is running, or has ended. */
export interface HelperNews {
  type: 'helper';
  pid: number;
  running: boolean;
}
