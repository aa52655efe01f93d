export { BullMqTaskRunner, type BullMqTaskRunnerOptions } from './bullmq.runner.js';
