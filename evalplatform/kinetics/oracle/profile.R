# Michaelis-Menten intervals in base R: nls, a direct likelihood-ratio profile, and confint.
#
# Reads CSV (case, substrate, rate, start_vmax, start_km) on standard input.
# Writes tab-separated lines (case, field, value) on standard output.

LEVEL <- 0.95
REACH_LN <- 12  # how far a side is followed before it is called open

emit <- function(case, field, value) {
  text <- if (is.numeric(value)) sprintf("%.17g", value) else gsub("\\s+", " ", value)
  cat(case, "\t", field, "\t", text, "\n", sep = "")
}

fit_curve <- function(data) {
  start <- list(vmax = data$start_vmax[1], km = data$start_km[1])
  for (tol in c(1e-8, 1e-6)) {
    # Without scaleOffset, the test of convergence divides by a residual that may be zero.
    control <- nls.control(maxiter = 1000, tol = tol, minFactor = 1e-12, scaleOffset = 1)
    fit <- tryCatch(
      nls(rate ~ vmax * substrate / (km + substrate), data, start, control),
      error = function(e) conditionMessage(e)
    )
    if (!is.character(fit)) return(list(model = fit, tol = tol))
  }
  list(error = fit)
}

# The least RSS with one parameter held at exp(ln), over the other's logarithm.
profile_rss <- function(data, best, name, ln) {
  rss <- function(other) {
    vmax <- exp(if (name == "vmax") ln else other)
    km <- exp(if (name == "km") ln else other)
    sum((data$rate - vmax * data$substrate / (km + data$substrate))^2)
  }
  grid <- log(best[[setdiff(names(best), name)]]) + seq(-20, 20, by = 0.5)
  centre <- grid[which.min(vapply(grid, rss, 0))]
  # optimize stops at a relative 1e-8 of its argument, so it runs again on a small offset.
  for (width in c(0.5, 1e-6)) {
    found <- optimize(function(offset) rss(centre + offset), c(-width, width), tol = 1e-14)
    centre <- centre + found$minimum
  }
  found$objective
}

direct_bound <- function(excess, centre, direction) {
  inner <- centre
  for (distance in REACH_LN / 2^(9:0)) {
    outer <- centre + direction * distance
    if (excess(outer) > 0) return(uniroot(excess, sort(c(inner, outer)), tol = 1e-13)$root)
    inner <- outer
  }
  NA
}

# Before R 4.4, confint for nls was in the package MASS. Without that, the bounds are read off
# R's own profile by interpolation, as confint reads them, and the record says so.
CONFINT_FROM <- if (getRversion() >= "4.4.0") {
  "stats"
} else if (requireNamespace("MASS", quietly = TRUE)) {
  "MASS"
} else {
  "stats::profile with spline interpolation, since MASS is not installed"
}

interpolated_bounds <- function(model) {
  if (CONFINT_FROM %in% c("stats", "MASS")) return(confint(model, level = LEVEL))
  traces <- profile(model, alphamax = (1 - LEVEL) / 4)
  wanted <- c(-1, 1) * qt((1 + LEVEL) / 2, df.residual(model))
  t(vapply(names(traces), function(name) {
    smooth <- spline(traces[[name]]$par.vals[, name], traces[[name]]$tau)
    approx(smooth$y, smooth$x, wanted)$y
  }, c(0, 0)))
}

check_case <- function(case, data) {
  fit <- fit_curve(data)
  if (is.null(fit$model)) return(emit(case, "error", fit$error))
  best <- coef(fit$model)
  least <- deviance(fit$model)
  emit(case, "nlsTol", fit$tol)
  for (name in names(best)) emit(case, name, best[[name]])
  if (least <= 1e-20 * sum(data$rate^2)) return()
  df <- nrow(data) - 2
  threshold <- least * (1 + qf(LEVEL, 1, df) / df)
  emit(case, "rssMin", least)
  emit(case, "threshold", threshold)
  interpolated <- tryCatch(
    suppressWarnings(suppressMessages(interpolated_bounds(fit$model))),
    error = function(e) emit(case, "confint.error", conditionMessage(e))
  )
  for (name in names(best)) {
    excess <- function(ln) profile_rss(data, best, name, ln) - threshold
    for (end in 1:2) {
      side <- paste(name, c("low", "high")[end], sep = ".")
      ln <- direct_bound(excess, log(best[[name]]), 2 * end - 3)
      if (!is.na(ln)) emit(case, paste0("direct.", side), ln)
      bound <- if (is.null(interpolated)) NA else interpolated[name, end]
      if (!is.na(bound) && bound > 0) {
        emit(case, paste0("confint.", side), bound)
        emit(case, paste0("r.", side), 1 + excess(log(bound)) / (threshold - least))
      }
    }
  }
}

emit("R", "version", R.version.string)
emit("R", "confintFrom", CONFINT_FROM)
rows <- read.csv(file("stdin"), colClasses = c(case = "character"))
for (case in unique(rows$case)) invisible(check_case(case, rows[rows$case == case, ]))
