import type { Meter, Observable, ObservableCallback } from '@opentelemetry/api';
import type { McpServerHandle } from '../../core/extension-api.js';

export const SERVER_ID = 'mcp.server.id';

const GAUGES = [
  ['session.count', '{session}', 'sessions', 'Sessions in the store'],
  ['stream.count', '{stream}', 'streams', 'Open notification streams in this process'],
  ['continuation.count', '{continuation}', 'continuations', 'Calls that are suspended in this process'],
  ['task.count', '{task}', 'tasks', 'Stored tasks, finished ones included'],
  ['task.queue.size', '{task}', 'queuedTasks', 'Tasks that wait for a worker'],
  ['memory.usage', 'By', 'memoryBytes', 'What this process holds for clients'],
  ['memory.limit', 'By', 'maxMemoryBytes', 'The memory budget'],
] as const;
const COUNTERS = [
  ['cap.refusals', 'refused', 'What a cap has refused'],
  ['cap.evictions', 'evicted', 'What a cap has ended to make room'],
] as const;

/** Reports what the server holds. Returns what ends that. */
export function observeServer(meter: Meter, server: McpServerHandle): () => void {
  const attributes = { [SERVER_ID]: server.id };
  const observed = new Map<Observable, ObservableCallback>();
  for (const [name, unit, counted, description] of GAUGES) {
    // A store that is down leaves a gap in its own gauge only.
    observed.set(meter.createObservableGauge(`mcp.server.${name}`, { description, unit }), (result) =>
      server.count(counted).then(
        (count) => result.observe(count, attributes),
        () => {},
      ),
    );
  }
  for (const [name, action, description] of COUNTERS) {
    observed.set(meter.createObservableCounter(`mcp.server.${name}`, { description }), (result) => {
      for (const [cap, counts] of Object.entries(server.capCounts()))
        result.observe(counts[action], { ...attributes, 'mcp.cap.name': cap });
    });
  }
  observed.forEach((read, instrument) => instrument.addCallback(read));
  return () => observed.forEach((read, instrument) => instrument.removeCallback(read));
}
