import './check-peers.js';

export { BullMqTaskRunner, type BullMqTaskRunnerOptions } from './bullmq.runner.js';
