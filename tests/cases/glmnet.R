# Writes glmnet.json: penalised paths from R's glmnet. Run it in this folder.
library(glmnet)

path <- function(id, data, rows, response, columns, family, ...) {
  fit <- glmnet(as.matrix(rows[columns]), rows[[response]], family, nlambda = 8,
                thresh = 1e-26, maxit = 1e8, ...)
  coef <- coef(fit)
  rows_of <- function(b) unname(t(as.matrix(b)))
  list(id = id, data = data, response = response, columns = columns, alphas = fit$lambda,
       coef = if (is.list(coef)) unname(lapply(coef, rows_of)) else rows_of(coef))
}

glmnet.control(fdev = 0, devmax = 1, epsnr = 1e-14, mxitnr = 1000)
boston <- setdiff(names(MASS::Boston), c("medv", "black"))
pima <- setdiff(names(MASS::Pima.tr), "type")
paths <- list(
  path("gaussian", c("MASS", "Boston"), MASS::Boston, "medv", boston, "gaussian"),
  path("binomial", c("MASS", "Pima.tr"), MASS::Pima.tr, "type", pima, "binomial"),
  path("bounded", c("MASS", "Pima.tr"), MASS::Pima.tr, "type", pima, "binomial", alpha = 0.3,
       lower.limits = 0, upper.limits = 1, penalty.factor = c(0, 2, 1, 1, 1, 1, 1)),
  path("poisson", c("MASS", "epil"), MASS::epil, "y", c("base", "age", "V4", "period"), "poisson"),
  path("multinomial", c("carData", "BEPS"), carData::BEPS, "vote",
       c("age", "Blair", "Hague", "Kennedy", "Europe"), "multinomial"),
  path("grouped", c("carData", "BEPS"), carData::BEPS, "vote",
       c("age", "Blair", "Hague", "Kennedy", "Europe"), "multinomial", type.multinomial = "grouped")
)
jsonlite::write_json(paths, "glmnet.json", digits = 12, auto_unbox = TRUE)
