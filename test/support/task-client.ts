import { until } from './app.js';
import { ALL_CAPABILITIES, stateless } from './wire.js';

/** A wire client that declares the Tasks extension. */
export function taskClient(url, headers?) {
  const wire = stateless(url, {
    headers,
    capabilities: { ...ALL_CAPABILITIES, extensions: { 'io.modelcontextprotocol/tasks': {} } },
  });
  const get = async (taskId) => (await wire.request('tasks/get', { taskId })).result;
  const begin = async (name, args?) => (await wire.call(name, args)).result.taskId;
  async function when(taskId, condition) {
    let task;
    await until(async () => (task = await get(taskId)) && condition(task), 20_000);
    return task;
  }
  const outcome = (taskId) =>
    when(taskId, ({ status }) => status !== 'working' && status !== 'input_required');
  return {
    ...wire,
    get,
    begin,
    when,
    outcome,
    finish: async (name, args?) => outcome(await begin(name, args)),
    question: async (taskId) =>
      Object.keys((await when(taskId, (task) => task.inputRequests)).inputRequests)[0],
    answer: (taskId, key, response) =>
      wire.request('tasks/update', { taskId, inputResponses: { [key]: response } }),
  };
}
