import type { Module } from '@nestjs/core/injector/module.js';
import type { JsonObject } from '../utils/json.js';

const PARTS = {
  guardsContextCreator: ['create', 'createConcreteContext', 'getGlobalMetadata'],
  guardsConsumer: ['tryActivate'],
  interceptorsContextCreator: ['create'],
  interceptorsConsumer: ['intercept'],
  pipesContextCreator: ['create', 'createConcreteContext'],
  filtersContextCreator: ['create'],
};

/** Looks for each private member of Nest that this folder uses, so that an upgrade cannot make it skip a guard. */
export function checkNestInternals(creator: object, moduleRef: object, config: object, module: Module): void {
  const [wrapper] = module.providers.values();
  const used: [string, unknown, string[]][] = [
    ...Object.entries(PARTS).map(([name, members]): [string, unknown, string[]] => [
      name,
      (creator as JsonObject)[name],
      members,
    ]),
    [
      'injector',
      (moduleRef as JsonObject).injector,
      ['loadPerContext', 'loadEnhancersPerContext', 'loadPrototype', 'loadInjectable'],
    ],
    [
      'ApplicationConfig',
      config,
      ['Guards', 'Interceptors', 'Pipes', 'Filters'].flatMap((kind) => [
        `getGlobal${kind}`,
        `getGlobalRequest${kind}`,
      ]),
    ],
    ['Module', module, ['injectables', 'controllers', 'middlewares', 'addInjectable', 'distance', 'token']],
    [
      'InstanceWrapper',
      wrapper,
      [
        'isDependencyTreeStatic',
        'isDependencyTreeDurable',
        'isTransient',
        'getCtorMetadata',
        'getPropertiesMetadata',
      ],
    ],
  ];
  const missing = used.flatMap(([name, holder, members]) =>
    members
      .filter((member) => (holder as JsonObject | undefined)?.[member] === undefined)
      .map((member) => `${name}.${member}`),
  );
  if (missing.length > 0) throw cannotInspect(missing.join(', '));
}

export function cannotInspect(what: string): Error {
  return new Error(
    `McpModule cannot inspect this version of Nest (${what}). Use a version that nest-mcp-server supports.`,
  );
}
