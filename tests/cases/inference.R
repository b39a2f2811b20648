# R's values for the inference tests. The same models are in tests/reference.py.
#     Rscript tests/cases/inference.R > tests/cases/inference.json
suppressMessages({
  library(MASS); library(splines); library(sandwich); library(numDeriv); library(jsonlite)
})
exact <- glm.control(epsilon = 1e-14, maxit = 40)
sorted <- function(x) factor(as.character(x), sort(unique(as.character(x)), method = "radix"))
tidy <- function(d) { d[] <- lapply(d, function(x) if (is.factor(x)) sorted(x) else x); d }
rows <- 1:12  # Values for each row are kept for these.

births <- transform(birthwt, race = factor(race), visits = ftv + 1)
air <- na.omit(airquality[c("Ozone", "Solar.R", "Wind", "Temp", "Month")])
model <- function(formula, data, family, w, cluster, drop, vary, fixed = FALSE) {
  list(formula = formula, data = transform(tidy(data), w = w), family = family,
       cluster = cluster, drop = drop, vary = vary, dispersion = if (fixed) 1)
}
models <- list(
  logistic = model(low ~ poly(age, 2) + ns(lwt, df = 3) + race * smoke, births, binomial(), 1,
                   "ftv", "race:smoke", c("age", "lwt", "race", "smoke"), TRUE),
  trials = model(Deaths / N ~ Species + Rel.Hum + Exposure * Temp, snails, binomial("cloglog"),
                 snails$N, "Rel.Hum", "Exposure:Temp", c("Species", "Temp"), TRUE),
  exposure = model(Claims ~ Group + Age + offset(log(Holders)), Insurance, poisson(), 1,
                   "District", "Age", c("Group", "Age"), TRUE),
  gamma = model(bwt ~ bs(age, df = 4) + log(lwt) * smoke, births, Gamma("log"), births$visits,
                "ftv", "log(lwt):smoke", c("lwt", "smoke")),
  gaussian = model(Ozone ~ Solar.R + Wind * Temp, air, gaussian(), 1,
                   "Month", "Wind:Temp", c("Wind", "Temp")),
  quasi = model(Days ~ Sex + Eth * Age, quine, quasipoisson(), 1, "Age", "Eth:Age", c("Eth", "Age")),
  negative_binomial = model(Days ~ Sex + Eth * Age, quine, negative.binomial(1.3), 1,
                            "Age", "Eth:Age", c("Eth", "Age"), TRUE)
)

# Fit again from the estimate, so that the working weights belong to it.
converge <- function(formula, m) {
  fit <- NULL
  for (round in 1:4) fit <- do.call(glm, list(formula, m$family, m$data, weights = m$data$w,
                                              start = coef(fit), control = exact))
  fit
}

# Where excess(value) crosses 0 on each side. confint() interpolates these from a coarse grid.
crossings <- function(excess, estimate, se) {
  c(uniroot(excess, estimate - c(2.5, 0) * se, extendInt = "downX", tol = 1e-10 * se)$root,
    uniroot(excess, estimate + c(0, 2.5) * se, extendInt = "upX", tol = 1e-10 * se)$root)
}

held_deviance <- function(fit, j, value) {
  X <- model.matrix(fit)
  offset <- X[, j] * value + if (is.null(fit$offset)) 0 else fit$offset
  suppressWarnings(glm.fit(X[, -j, drop = FALSE], fit$y, fit$prior.weights, offset = offset,
                           family = family(fit), control = exact))$deviance
}

delta <- function(f, b, V) {
  gradient <- jacobian(f, b)
  cbind(f(b), sqrt(diag(gradient %*% V %*% t(gradient))))
}

# The weighted average prediction, as a function of the coefficients, with one variable replaced.
average <- function(fit, data, name, value) {
  data[[name]][] <- value
  frame <- suppressWarnings(model.frame(delete.response(terms(fit)), data, xlev = fit$xlevels))
  X <- model.matrix(delete.response(terms(fit)), frame)
  offset <- if (is.null(model.offset(frame))) 0 else model.offset(frame)
  function(b) weighted.mean(family(fit)$linkinv(drop(X %*% b) + offset), data$w)
}

settings <- function(x) if (is.factor(x)) levels(x) else if (all(x %in% 0:1)) 0:1

effects <- function(fit, data, name, V) {
  x <- data[[name]]
  if (is.null(settings(x))) {
    h <- 1e-3 * sd(x)
    at <- lapply(c(-2, -1, 1, 2), function(k) average(fit, data, name, x + k * h))
    f <- function(b) sum(c(1, -8, 8, -1) * sapply(at, function(g) g(b))) / (12 * h)
  } else {
    at <- lapply(settings(x), function(level) average(fit, data, name, level))
    f <- function(b) sapply(at[-1], function(g) g(b)) - at[[1]](b)
  }
  delta(f, coef(fit), V)
}

adjusted <- function(fit, data, name, V) {
  values <- settings(data[[name]])
  if (is.null(values)) values <- unique(quantile(data[[name]]))
  at <- lapply(values, function(value) average(fit, data, name, value))
  delta(function(b) sapply(at, function(g) g(b)), coef(fit), V)
}

# The normal scores of P(Y < y) and P(Y <= y).
quantile_bounds <- function(fit, phi) {
  mu <- fitted(fit); y <- fit$y; w <- fit$prior.weights
  p <- switch(sub("\\(.*", "", family(fit)$family),
    binomial = function(k) pbinom(round(y * w) - k, w, mu),
    poisson = function(k) ppois(y - k, mu),
    `Negative Binomial` = function(k) pnbinom(y - k, 1.3, mu = mu),
    Gamma = function(k) pgamma(y, w / phi, scale = mu * phi / w),
    gaussian = function(k) pnorm(y, mu, sqrt(phi / w)))
  if (!is.null(p)) list(low = qnorm(p(1))[rows], high = qnorm(p(0))[rows])
}

describe <- function(m) {
  fit <- converge(m$formula, m)
  small <- converge(update(m$formula, paste(". ~ . -", m$drop)), m)
  s <- summary(fit, dispersion = m$dispersion)
  b <- coef(fit); V <- s$cov.scaled; se <- sqrt(diag(V)); phi <- s$dispersion
  fixed <- !is.null(m$dispersion)
  test <- if (fixed) "Chisq" else "F"
  critical <- if (fixed) qnorm(0.95) else qt(0.95, df.residual(fit))
  last <- function(table, back) table[[ncol(table) - back]]
  wald <- function(R, rhs) {
    table <- car::linearHypothesis(fit, R, rhs, vcov. = V, test = test)
    c(last(table, 1)[2], last(table, 0)[2])
  }
  unit <- diag(length(b))
  term <- attr(model.matrix(fit), "assign") == match(m$drop, labels(terms(fit)))
  nested <- anova(small, fit, test = test, dispersion = m$dispersion)
  dropped <- drop1(fit, test = test, scale = if (fixed) 1 else 0)[-1, ]
  predicted <- function(type) {
    p <- predict(fit, m$data[rows, ], type = type, se.fit = TRUE, dispersion = m$dispersion)
    cbind(p$fit, p$se.fit)
  }
  named <- function(names, f) sapply(names, f, simplify = FALSE)
  list(
    table = cbind(s$coefficients, b - critical * se, b + critical * se),  # at the level 0.9
    robust = c(named(paste0("HC", 0:3), function(type) sqrt(diag(vcovHC(fit, type)))),
               list(cluster = sqrt(diag(vcovCL(fit, m$data[[m$cluster]], type = "HC0"))))),
    profile = t(sapply(seq_along(b), function(j) crossings(function(value)
      (held_deviance(fit, j, value) - deviance(fit)) / phi - qchisq(0.95, 1), b[j], se[j]))),
    wald_term = wald(unit[term, , drop = FALSE], rep(0, sum(term))),
    wald_equation = wald(unit[2, ] - 2 * unit[3, ], 0.5),
    anova = c(nested$Df[2], last(nested, 1)[2], last(nested, 0)[2]),
    drop1 = cbind(dropped$Df, dropped$Deviance, last(dropped, 1), last(dropped, 0)),
    drop1_aic = sapply(rownames(dropped), function(term)
      AIC(converge(update(m$formula, paste(". ~ . -", term)), m))),
    effects = named(m$vary, function(name) effects(fit, m$data, name, V)),
    adjusted = named(m$vary, function(name) adjusted(fit, m$data, name, V)),
    predict = named(c("link", "response"), predicted),
    residuals = named(c("response", "pearson", "deviance"), function(type) resid(fit, type)[rows]),
    quantile = quantile_bounds(fit, phi),
    leverage = hatvalues(fit)[rows],
    cooks = cooks.distance(fit, dispersion = phi)[rows]
  )
}

# One mother had three premature labours, and no low birth weight: that level is separated.
rare <- low ~ lwt + factor(ptl)

separated <- function() {
  fit <- suppressWarnings(glm(rare, binomial, births, control = exact))
  excess <- function(value) held_deviance(fit, 5, value) - deviance(fit) - qchisq(0.95, 1)
  list(upper = uniroot(excess, c(-3, 6), tol = 1e-10)$root)
}

# The penalty keeps the whole information while one coefficient is held, as in logistf.
firth <- function() {
  fit <- glm(rare, binomial, births, method = brglm2::brglmFit, type = "AS_mean",
             start = rep(0, 5), epsilon = 1e-11, maxit = 1000, slowit = 0.4)
  X <- model.matrix(fit); b <- coef(fit); se <- sqrt(diag(vcov(fit)))
  loss <- function(b) {
    p <- plogis(drop(X %*% b))
    -2 * sum(dbinom(fit$y, 1, p, log = TRUE)) - c(determinant(crossprod(X, p * (1 - p) * X))$modulus)
  }
  held <- function(j, value) optim(b[-j], function(rest) loss(append(rest, value, j - 1)),
    method = "BFGS", control = list(reltol = 1e-15, parscale = se[-j], ndeps = rep(1e-5, 4)))$value
  list(table = cbind(b, se), profile = t(sapply(seq_along(b), function(j)
    crossings(function(value) held(j, value) - loss(b) - qchisq(0.95, 1), b[j], se[j]))))
}

multinomial <- function() {
  d <- tidy(housing)[rep(seq_len(nrow(housing)), housing$Freq), ]
  vglm <- function(formula) VGAM::vglm(formula, VGAM::multinomial(refLevel = 1), d, epsilon = 1e-13)
  fit <- vglm(Sat ~ Infl + Cont); small <- vglm(Sat ~ Cont)
  order <- c(t(matrix(1:8, 2)))  # VGAM interleaves the classes.
  b <- VGAM::coefvlm(fit)[order]; V <- VGAM::vcovvlm(fit)[order, order]
  design <- function(d) model.matrix(~ Infl + Cont, d)
  shares <- function(b, X) prop.table(exp(cbind(0, X %*% matrix(b, 4))), 1)
  at <- function(level) { d$Cont[] <- level; design(d) }
  X <- design(d); low <- at("Low"); high <- at("High")
  gaps <- model.matrix(~ Sat - 1, d) - shares(b, X)
  scores <- cbind(gaps[, 2] * X, gaps[, 3] * X)
  robust <- function(scores) diag(V %*% crossprod(scores) %*% V)
  list(
    table = cbind(b, sqrt(diag(V))),
    HC0 = sqrt(robust(scores)),
    cluster = sqrt(robust(rowsum(scores, d$Type)) * 4 / 3),
    lr = small@criterion$deviance - fit@criterion$deviance,
    effects = delta(function(b) colMeans(shares(b, low) - shares(b, high)), b, V),
    predict = delta(function(b) c(shares(b, X[1, , drop = FALSE])), b, V)
  )
}

values <- c(lapply(models, describe),
            list(separated = separated(), firth = firth(), multinomial = multinomial()))
lines <- sapply(values, toJSON, digits = I(12), null = "null", na = "null")
cat("{\n", paste0('"', names(lines), '": ', lines, collapse = ",\n"), "\n}\n", sep = "")
