/** Takes the caller from the header `x-user`. */
export const knowUsers = (app) =>
  app.useGlobalGuards({
    canActivate(context) {
      const request = context.switchToHttp().getRequest();
      if (request.headers['x-user']) request.user = { id: request.headers['x-user'] };
      return true;
    },
  });

export const as = (user) => ({ headers: { 'x-user': user } });
