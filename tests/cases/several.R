# R's values for the tests of models with several parameters.
#     Rscript tests/cases/several.R > tests/cases/several.json
suppressMessages({ library(MASS); library(VGAM); library(sandwich); library(jsonlite) })
rows <- 1:12  # Values for each row are kept for these.
sorted <- function(x) factor(as.character(x), sort(unique(as.character(x)), method = "radix"))
se <- function(cov) unname(sqrt(diag(cov)))

days <- transform(quine, Eth = sorted(Eth), Sex = sorted(Sex), w = 1 + seq_along(Days) %% 3)
exact <- glm.control(epsilon = 1e-13, maxit = 100)
# glm.nb's own SE.theta is from the step before its last.
theta_se <- function(fit) attr(theta.ml(fit$y, fitted(fit), weights = fit$prior.weights,
                                        limit = 100, eps = 1e-12), "SE")
counts <- glm.nb(Days ~ Eth + Sex + Age, days, control = exact)
fewer <- glm.nb(Days ~ Eth + Sex, days, control = exact)
weighted <- glm.nb(Days ~ Eth + Sex + Age, days, weights = w, control = exact)
predicted <- predict(counts, days[rows, ], type = "response", se.fit = TRUE)

homes <- housing[rep(seq_len(nrow(housing)), housing$Freq), ]
homes <- transform(homes, Infl = sorted(Infl), Cont = sorted(Cont))
ordinal <- function(formula, method) {
  fit <- NULL
  for (round in 1:3) fit <- do.call(polr, c(
    list(formula, homes, method = method, Hess = TRUE, control = list(reltol = 1e-16, maxit = 1000)),
    if (round > 1) list(start = c(coef(fit), fit$zeta))))
  fit
}
ordered <- function(method) {
  fit <- ordinal(Sat ~ Infl + Cont, method)
  list(coef = unname(c(coef(fit), fit$zeta)), se = se(vcov(fit)), deviance = deviance(fit),
       without = deviance(ordinal(Sat ~ Cont, method)),
       probabilities = unname(predict(fit, housing[rows, ], type = "probs")),
       hc0 = se(sandwich(fit)), cluster = se(vcovCL(fit, cluster = homes$Type, type = "HC0")))
}

paired <- function(formula, family, data, constraints) {
  fit <- vglm(formula, family, data, constraints = constraints, criterion = "coefficients",
              epsilon = 1e-11, maxit = 200, half.stepsizing = FALSE)
  list(coef = unname(coef(fit)), se = se(vcov(fit)), loglik = logLik(fit))
}
both <- diag(2)
cat(toJSON(digits = NA, auto_unbox = TRUE, list(
  negative_binomial = list(
    theta = counts$theta, theta_se = theta_se(counts), hc3 = se(vcovHC(counts, "HC3")),
    cluster = se(vcovCL(counts, cluster = days$Age, type = "HC0")),
    deviance_residuals = unname(residuals(counts)[rows]),
    predicted = unname(cbind(predicted$fit, predicted$se.fit)),
    ratio = 2 * c(logLik(counts) - logLik(fewer)),
    weighted = list(coef = unname(coef(weighted)), theta = weighted$theta,
                    theta_se = theta_se(weighted), loglik = c(logLik(weighted)))),
  ordinal = list(logit = ordered("logistic"), probit = ordered("probit")),
  # VGAM lists both intercepts first, and the inverse Gaussian's 1 / dispersion.
  theta_by_group = paired(Days ~ Sex + Eth, negbinomial(zero = NULL), days,
                          list("(Intercept)" = both, Sex = rbind(1, 0), Eth = rbind(0, 1))),
  inverse_gaussian = paired(dist ~ speed, inv.gaussianff(zero = NULL), cars,
                            list("(Intercept)" = both, speed = both))
)), "\n")
