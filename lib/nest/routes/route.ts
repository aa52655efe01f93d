import type { FrameworkType } from '../../context/framework-types.js';
import type { Enhancers } from '../enhancers.js';
import type { MethodHost } from '../method-host.js';
import type { BindingKit } from '../parameter-binding.js';
import type { HttpApp } from './http-app.js';
import type { GuardLevel } from './route-hooks.js';
import type { RouteInput } from './route-input.js';
import type { RouteLine } from './route-request.js';

/** A route tool, compiled. */
export interface Route {
  readonly host: MethodHost;
  readonly line: RouteLine;
  readonly input: RouteInput;
  readonly version: string | undefined;
  readonly lastGuardLevel: GuardLevel;
  readonly frameworkTypes: readonly FrameworkType[];
  /** Whether an output schema or a `result` function needs the reply as a value. */
  readonly wantsData: boolean;
  readonly maxResultBytes: number;
  readonly app: HttpApp;
  readonly kit: BindingKit;
  readonly enhancers: Enhancers;
}
