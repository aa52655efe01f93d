import { All, Controller, Inject, Req, Res, type Type, VERSION_NEUTRAL } from '@nestjs/common';
import { NEVER_A_TOOL } from '../../nest/routes/route-choice.js';
import type { McpModuleExtras } from '../../options/module-options.js';
import type { GatedRequest } from './gate.js';
import { HttpEndpoint } from './http-endpoint.js';

/** An ordinary controller, so that the app's middleware, guards and interceptors see the endpoint as any route. */
export function createEndpointController(
  path: string,
  decorators: NonNullable<McpModuleExtras['endpointDecorators']>,
): Type {
  @Controller({ path, version: VERSION_NEUTRAL })
  class McpController {
    constructor(@Inject(HttpEndpoint) private readonly endpoint: HttpEndpoint) {}

    @All()
    handle(@Req() request: GatedRequest & { method: string }, @Res() response: unknown): object | undefined {
      this.endpoint.serve(request, response);
      // Nest ignores it, but a global interceptor may read it. A cache would keep that of a GET.
      return request.method === 'GET' ? undefined : {};
    }
  }

  Reflect.defineMetadata(NEVER_A_TOOL, true, McpController);
  Reflect.defineMetadata('swagger/apiExcludeController', [true], McpController);

  const known = Reflect.getOwnMetadataKeys(McpController);
  for (const decorate of decorators) applyTo(McpController, decorate);
  const handler = McpController.prototype.handle;
  // Some guards look only at the handler. Enhancers are not copied, since they would run twice.
  for (const key of Reflect.getOwnMetadataKeys(McpController)) {
    if (!known.includes(key) && !/^__\w+__$/.test(String(key)))
      Reflect.defineMetadata(key, Reflect.getOwnMetadata(key, McpController), handler);
  }
  return McpController;
}

/** A decorator does not say what it is for. One for methods fails on a class, which has no descriptor. */
function applyTo(controller: Type, decorate: ClassDecorator | MethodDecorator): void {
  try {
    (decorate as ClassDecorator)(controller);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    const descriptor = Object.getOwnPropertyDescriptor(controller.prototype, 'handle')!;
    Object.defineProperty(
      controller.prototype,
      'handle',
      (decorate as MethodDecorator)(controller.prototype, 'handle', descriptor) ?? descriptor,
    );
  }
}
